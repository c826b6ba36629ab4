package bridge

import (
	"cmp"
	"encoding/hex"
	"errors"
	"strconv"
	"strings"
	"time"
)

// A message's body is the fragment's. All else is in one header, so that a scan of the
// headers rebuilds the index. It is words and quoted strings, which no text can break out of:
//
//	FORMAT LOGGED CONTROL
//	FORMAT LOGGED live|deleted DIGEST snapshot|- "ORIGIN" UPDATED "TYPE" "PREFIX" {id "KIND" "IRI" | via "LOG"}
//
// Every subscriber reads every header, and JSON would take longer than all else that it does.
const metaHeader = "Sdgate"

const (
	liveWord    = "live"
	deletedWord = "deleted"
)

var errHeader = errors.New("malformed header")

type meta struct {
	Format  int
	Logged  time.Time
	Control string
	*Fragment
}

func (m meta) append(h []byte) []byte {
	h = append(strconv.AppendInt(h, int64(m.Format), 10), ' ')
	h = append(m.Logged.UTC().AppendFormat(h, time.RFC3339Nano), ' ')
	if m.Fragment == nil {
		return append(h, m.Control...)
	}
	state, seen := liveWord, "-"
	if m.Deleted {
		state = deletedWord
	}
	if m.InSnapshot {
		seen = string(FromSnapshot)
	}
	h = hex.AppendEncode(append(append(h, state...), ' '), m.Digest[:])
	h = appendQuoted(append(append(h, ' '), seen...), string(m.Origin))
	h = strconv.AppendInt(append(h, ' '), m.Updated.Unix(), 10)
	h = strconv.AppendInt(append(h, '.'), int64(m.Updated.Nanosecond()), 10)
	h = appendQuoted(appendQuoted(h, m.MediaType), m.Prefix)
	for _, id := range m.Identifiers {
		h = appendQuoted(appendQuoted(append(h, " id"...), string(id.Kind)), id.IRI)
	}
	for _, log := range m.Via {
		h = appendQuoted(append(h, " via"...), log)
	}
	return h
}

func appendQuoted(h []byte, text string) []byte { return strconv.AppendQuote(append(h, ' '), text) }

// parseMeta sets Format even if the rest cannot be read.
func parseMeta(header string) (m meta, err error) {
	h := &headerReader{rest: header}
	m.Format = int(h.number(h.word()))
	m.Logged, err = time.Parse(time.RFC3339Nano, h.word())
	if err != nil {
		return m, err
	}
	state := h.word()
	if state != liveWord && state != deletedWord {
		m.Control = state
		if state == "" {
			return m, errHeader
		}
		return m, h.err
	}

	f := &Fragment{Deleted: state == deletedWord}
	err = f.Digest.UnmarshalText([]byte(h.word()))
	f.InSnapshot, f.Origin = h.word() == string(FromSnapshot), Origin(h.quoted())
	seconds, nanoseconds, _ := strings.Cut(h.word(), ".")
	f.Updated = time.Unix(h.number(seconds), h.number(nanoseconds)).UTC()
	f.MediaType, f.Prefix = h.quoted(), h.quoted()
	for h.rest != "" && h.err == nil {
		switch h.word() {
		case "id":
			f.Identifiers = append(f.Identifiers, Identifier{Kind: Kind(h.quoted()), IRI: h.quoted()})
		case "via":
			f.Via = append(f.Via, h.quoted())
		default:
			h.err = errHeader
		}
	}
	m.Fragment = f
	if len(f.Identifiers) == 0 {
		return m, errHeader
	}
	return m, cmp.Or(err, h.err)
}

// headerReader keeps its first error.
type headerReader struct {
	rest string
	err  error
}

func (h *headerReader) word() (word string) {
	word, h.rest, _ = strings.Cut(h.rest, " ")
	return word
}

func (h *headerReader) number(word string) int64 {
	n, err := strconv.ParseInt(word, 10, 64)
	h.err = cmp.Or(h.err, err)
	return n
}

func (h *headerReader) quoted() string {
	quoted, err := strconv.QuotedPrefix(h.rest)
	h.rest, h.err = strings.TrimPrefix(h.rest[len(quoted):], " "), cmp.Or(h.err, err)
	text, _ := strconv.Unquote(quoted)
	return text
}
