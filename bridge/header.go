package bridge

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/sdgate/sdgate/fragment"
)

// A message's body is the fragment's. All else that sdgate needs is in one header, so that a scan
// of the headers rebuilds the index. It is words and quoted strings, which no text can break out of:
//
//	2 LOGGED COUNT SUM CONTROL "MARKS"
//	2 LOGGED COUNT SUM live|deleted DIGEST snapshot|- "ORIGIN" UPDATED "TYPE" "PREFIX"
//	  {id "KIND" "IRI" | via "LOG" | former UNTIL "KIND" "IRI" | replaces SEQUENCE | was SEQUENCE}
//
// Format 1 has no COUNT, SUM or MARKS, and only id and via. JSON would take longer to read than all
// else that a delivery does.
const metaHeader = "Sdgate"

const (
	liveWord    = "live"
	deletedWord = "deleted"
)

var errHeader = errors.New("malformed header")

// meta is that header.
type meta struct {
	Format int
	Logged time.Time
	Totals totals // of the log, once this message is in it

	Control string
	Marks   *marks

	*Fragment
	Replaces []uint64 // the states that it ends, as many as there is room for
	Was      uint64   // its sequence in format 1 or before a restore, which is its Position for good
}

func (m *meta) append(h []byte) []byte {
	h = append(strconv.AppendInt(h, formatVersion, 10), ' ')
	h = m.Logged.UTC().AppendFormat(h, time.RFC3339Nano)
	h = append(appendNumber(appendNumber(h, m.Totals.Count), m.Totals.Sum), ' ')
	if m.Fragment == nil {
		marks, _ := json.Marshal(m.Marks) // its times are our own, so it cannot fail
		return appendQuoted(append(h, m.Control...), string(marks))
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
		h = appendIdentifier(append(h, " id"...), id)
	}
	for _, log := range m.Via {
		h = appendQuoted(append(h, " via"...), log)
	}
	for _, former := range m.Former {
		h = appendFormer(h, former)
	}
	for _, sequence := range m.Replaces {
		h = appendNumber(append(h, " replaces"...), sequence)
	}
	if m.Was != 0 {
		h = appendNumber(append(h, " was"...), m.Was)
	}
	return h
}

func appendNumber(h []byte, n uint64) []byte { return strconv.AppendUint(append(h, ' '), n, 10) }

func appendQuoted(h []byte, text string) []byte {
	if plainPrefix(text) == len(text) {
		return append(append(append(h, ` "`...), text...), '"')
	}
	return strconv.AppendQuote(append(h, ' '), text)
}

// plainPrefix returns how many of a text's first bytes stand for themselves between quotes.
func plainPrefix(text string) int {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			return i
		}
	}
	return len(text)
}

func appendIdentifier(h []byte, id Identifier) []byte {
	return appendQuoted(appendQuoted(h, string(id.Kind)), id.IRI)
}

func appendFormer(h []byte, former fragment.Former) []byte {
	return appendIdentifier(appendNumber(append(h, " former"...), former.Until), former.Identifier)
}

// parseMeta sets Format even if the rest cannot be read.
func parseMeta(header string) (m meta, err error) {
	h := &headerReader{rest: header}
	m.Format = int(h.number())
	m.Logged, err = time.Parse(time.RFC3339Nano, h.word())
	if err != nil {
		return m, err
	}
	if m.Format > 1 {
		m.Totals = totals{h.number(), h.number()}
	}
	switch state := h.word(); {
	case state == liveWord || state == deletedWord:
		m.Fragment = &Fragment{Deleted: state == deletedWord}
		err = m.parseFragment(h)
	case state == "":
		err = errHeader
	case m.Format == 1:
		m.Control = state
	default:
		m.Control, m.Marks = state, &marks{}
		err = json.Unmarshal([]byte(h.quoted()), m.Marks)
	}
	return m, cmp.Or(err, h.err)
}

func (m *meta) parseFragment(h *headerReader) error {
	badDigest := m.Digest.UnmarshalText([]byte(h.word()))
	m.InSnapshot, m.Origin = h.word() == string(FromSnapshot), Origin(h.quoted())
	whole, part, _ := strings.Cut(h.word(), ".")
	seconds, badSeconds := strconv.ParseInt(whole, 10, 64)
	nanoseconds, badPart := strconv.ParseInt(part, 10, 64)
	m.Updated, m.MediaType, m.Prefix = time.Unix(seconds, nanoseconds).UTC(), h.quoted(), h.quoted()
	for h.rest != "" && h.err == nil {
		switch h.word() {
		case "id":
			m.Identifiers = append(m.Identifiers, h.identifier())
		case "via":
			m.Via = append(m.Via, h.quoted())
		case "former":
			m.Former = append(m.Former, fragment.Former{Until: h.number(), Identifier: h.identifier()})
		case "replaces":
			m.Replaces = append(m.Replaces, h.number())
		case "was":
			m.Was = h.number()
		default:
			return errHeader
		}
	}
	if len(m.Identifiers) == 0 {
		return errHeader
	}
	return cmp.Or(badDigest, badSeconds, badPart)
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

func (h *headerReader) number() uint64 {
	n, err := strconv.ParseUint(h.word(), 10, 64)
	h.err = cmp.Or(h.err, err)
	return n
}

func (h *headerReader) identifier() Identifier {
	return Identifier{Kind: Kind(h.quoted()), IRI: h.quoted()}
}

func (h *headerReader) quoted() string {
	if text, opened := strings.CutPrefix(h.rest, `"`); opened {
		if end := plainPrefix(text); strings.HasPrefix(text[end:], `"`) {
			h.rest = strings.TrimPrefix(text[end+1:], " ")
			return text[:end]
		}
	}
	quoted, err := strconv.QuotedPrefix(h.rest)
	h.rest, h.err = strings.TrimPrefix(h.rest[len(quoted):], " "), cmp.Or(h.err, err)
	text, _ := strconv.Unquote(quoted)
	return text
}
