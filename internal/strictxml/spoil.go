package strictxml

import (
	"bufio"
	"bytes"
	"io"
	"regexp"
	"strings"

	"golang.org/x/text/transform"
)

// spoiled takes the place of a control character. It is a noncharacter, which no text is meant to
// hold, and is written as a reference, which means the same in every encoding.
const (
	spoiled    = "\uFDD0"
	spoiledRef = "&#xFDD0;"
)

// IsSpoiled reports whether a text had a control character that MarkControls replaced.
func IsSpoiled(text string) bool {
	return strings.Contains(text, spoiled) || strings.Contains(text, spoiledRef) // the latter in CDATA
}

// MarkControls marks each control character that XML forbids, so that it spoils the text that it is
// in and not the whole document. It leaves NUL, which is more likely a hole in the file, and UTF-16.
func MarkControls(r io.Reader) io.Reader {
	buffered := bufio.NewReader(r)
	if head, _ := buffered.Peek(2); bytes.ContainsAny(head, "\x00") || len(head) > 0 && head[0] >= 0xFE {
		return buffered
	}
	return transform.NewReader(buffered, controlMarker{})
}

var controlRef = regexp.MustCompile(`^&#(0{0,4}([1-8]|1[124-9]|2[0-9]|3[01])|x0{0,4}([1-8bcefBCEF]|1[0-9a-fA-F]));`)

const longestControlRef = len("&#x00001F;")

var maybeControl = markControls('&')

type controlMarker struct{ transform.NopResetter }

func (controlMarker) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	for nSrc < len(src) {
		plain := nSrc + indexMarked(src[nSrc:min(len(src), nSrc+len(dst)-nDst)], &maybeControl)
		nDst, nSrc = nDst+copy(dst[nDst:], src[nSrc:plain]), plain

		rest := src[nSrc:]
		switch {
		case len(rest) == 0:
			return nDst, nSrc, nil
		case len(dst)-nDst < len(spoiledRef):
			return nDst, nSrc, transform.ErrShortDst
		case rest[0] == '&' && len(rest) < longestControlRef && !atEOF:
			return nDst, nSrc, transform.ErrShortSrc
		}
		size := 0
		if bytes.HasPrefix(rest, []byte("&#")) {
			size = len(controlRef.Find(rest[:min(len(rest), longestControlRef)]))
		} else if rest[0] != '&' && rest[0] != 0 {
			size = 1
		}
		if size > 0 {
			nDst, nSrc = nDst+copy(dst[nDst:], spoiledRef), nSrc+size
		} else {
			nDst, nSrc = nDst+copy(dst[nDst:], rest[:1]), nSrc+1
		}
	}
	return nDst, nSrc, nil
}
