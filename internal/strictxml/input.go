package strictxml

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxToken bounds one tag or run of text, which encoding/xml holds in memory.
// NATS stores no message of this size, so no fragment can need more.
const maxToken = 33 << 20

// windowBytes is how much is read at a time. A token that crosses the end of that is read slowly.
const windowBytes = 16 << 10

// stickyReader repeats its first error, so that looking ahead loses none.
type stickyReader struct {
	r   io.Reader
	err error
}

func (s *stickyReader) Read(p []byte) (n int, _ error) {
	if s.err == nil {
		n, s.err = s.r.Read(p)
	}
	return n, s.err
}

// UTF8 converts r to UTF-8. A byte order mark overrides the label, and no label means
// UTF-8. Invalid UTF-8 is passed on, not replaced, so that the reader can refuse it.
func UTF8(r io.Reader, label string) (io.Reader, error) {
	decoder := transform.Transformer(transform.Nop)
	if label != "" {
		enc, name := charset.Lookup(label)
		if enc == nil || name == "replacement" { // that one turns any text into U+FFFD
			return nil, fmt.Errorf("unknown character encoding %q", label)
		}
		if name != "utf-8" {
			decoder = enc.NewDecoder()
		}
	}
	return transform.NewReader(r, unicode.BOMOverride(decoder)), nil
}

// input feeds encoding/xml byte by byte. It keeps the current token as it was typed,
// and charges for entity references before the decoder expands them.
type input struct {
	r        stickyReader
	window   string // taken from r and yet to be read; plain tokens are cut from it
	settled  bool   // the encoding is known, whatever the XML declaration says
	raw      []byte // read since the previous token ended
	read     int64
	entities *entities
	ref      int // where in raw the open reference's name starts; 0 if none is open

	skippedLines int // in plain tokens, which the decoder has not counted
}

func newInput(r io.Reader, label string) (*input, error) {
	in := &input{r: stickyReader{r: r}}
	hasMark := in.ahead() != "" && in.window[0] >= 0xEF
	in.settled = hasMark || label != ""
	if !hasMark && (label == "" || strings.EqualFold(label, "utf-8")) {
		return in, nil
	}
	return in, in.decodeAs(label)
}

func (in *input) decodeAs(label string) error {
	decoded, err := UTF8(io.MultiReader(strings.NewReader(in.window), new(in.r)), label)
	in.r, in.window = stickyReader{r: decoded, err: err}, ""
	return err
}

var declaredEncoding = regexp.MustCompile(`encoding\s*=\s*["']([^"']*)`)

// declare switches to the encoding that the XML declaration names. The decoder would
// overlook one with blanks around its equals sign.
func (in *input) declare(declaration []byte) error {
	m := declaredEncoding.FindSubmatch(declaration)
	if m == nil || in.settled {
		return nil
	}
	in.settled = true
	// A declaration that could be read as ASCII is not in UTF-16, though .NET often says so.
	if label := strings.ToLower(string(m[1])); label != "utf-8" && !strings.HasPrefix(label, "utf-16") {
		return in.decodeAs(label)
	}
	return nil
}

func (in *input) ReadByte() (b byte, err error) {
	if in.ahead() == "" {
		return 0, in.r.err
	}
	if len(in.raw) >= maxToken {
		return 0, fmt.Errorf("one tag or text is over the limit of %d MiB", maxToken>>20)
	}
	b, in.window = in.window[0], in.window[1:]
	in.raw = append(in.raw, b)
	in.read++
	if in.entities == nil {
		return b, nil
	}
	switch {
	case b == '&' && !in.isVerbatim():
		in.ref = len(in.raw)
	case b == ';' && in.ref > 0:
		err = in.entities.charge(string(in.raw[in.ref:len(in.raw)-1]), in.read)
		in.ref = 0
	}
	return b, err
}

var buffers = sync.Pool{New: func() any { return new([windowBytes]byte) }}

// ahead returns some of what comes next, without reading it. That is nothing only after an error.
func (in *input) ahead() string {
	if in.window == "" && in.r.err == nil {
		buffer := buffers.Get().(*[windowBytes]byte)
		defer buffers.Put(buffer)
		n, _ := io.ReadFull(&in.r, buffer[:]) // r keeps the error
		in.window = string(buffer[:n])
	}
	return in.window
}

// skip reads a token that ahead has shown.
func (in *input) skip(token string) {
	in.window = in.window[len(token):]
	in.read, in.skippedLines = in.read+int64(len(token)), in.skippedLines+strings.Count(token, "\n")
}

// isVerbatim reports whether the token is one in which an ampersand starts no reference:
// a CDATA section, a comment or a processing instruction.
func (in *input) isVerbatim() bool {
	return bytes.HasPrefix(in.raw, []byte("<!")) || bytes.HasPrefix(in.raw, []byte("<?"))
}

// Read makes input an io.Reader. The decoder itself uses only ReadByte.
func (in *input) Read([]byte) (int, error) { return 0, errors.ErrUnsupported }

// nextToken forgets the token that was read. The decoder finds the end of a text by
// reading the next '<', so that one is kept.
func (in *input) nextToken() {
	keep := len(in.raw) > 0 && in.raw[len(in.raw)-1] == '<'
	in.raw, in.ref = in.raw[:0], 0
	if keep {
		in.raw = append(in.raw, '<')
	}
	if in.entities != nil {
		in.entities.inToken = 0
	}
}
