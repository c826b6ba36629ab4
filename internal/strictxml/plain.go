package strictxml

import (
	"encoding/xml"
	"strings"
	"unicode/utf8"
)

// Most tags and texts are plain: they have ASCII names, and no reference or line break that
// needs decoding. Those are cut straight from the buffer, several times faster than
// encoding/xml reads them. All else, and so every mistake, is left to the decoder.

// layout is white space around the root, which Next passes over.
const layout Kind = 255

// readPlain returns the zero Token, and reads nothing, unless the next token is plain.
func (s *Scanner) readPlain() (Token, error) {
	if s.selfClosed {
		s.selfClosed = false
		name := s.open[len(s.open)-1].Name
		return s.end(xml.Name{Space: name.Prefix, Local: name.Local})
	}
	ahead := s.in.ahead()
	switch {
	case len(ahead) < 3:
	case ahead[0] != '<':
		if text, _, whole := strings.Cut(ahead, "<"); whole && isPlain(text, &inText) {
			s.in.skip(text)
			if len(s.open) == 0 {
				return Token{Kind: layout}, s.checkOutside(text)
			}
			return Token{Kind: Text, Text: text}, nil
		}
	case ahead[1] == '/':
		if name, rest, ok := cutName(ahead[2:]); ok && strings.HasPrefix(rest, ">") {
			s.in.skip(ahead[:len(ahead)-len(rest)+1])
			return s.end(name)
		}
	default:
		if tag, size := cutStartTag(ahead, s.attrs[:0]); size > 0 {
			s.in.skip(ahead[:size])
			s.attrs, s.selfClosed = tag.Attr, ahead[size-2] == '/'
			return s.start(tag)
		}
	}
	return Token{}, nil
}

// cutStartTag returns the plain start tag that text begins with and its size, or zero.
func cutStartTag(text string, attrs []xml.Attr) (tag xml.StartElement, size int) {
	name, rest, ok := cutName(text[1:])
	for ok {
		rest = trimBlanks(rest)
		if end := strings.TrimPrefix(rest, "/"); strings.HasPrefix(end, ">") {
			return xml.StartElement{Name: name, Attr: attrs}, len(text) - len(end) + 1
		}
		var a xml.Attr
		a.Name, rest, ok = cutName(rest)
		if !ok || !strings.HasPrefix(rest, `="`) {
			break
		}
		a.Value, rest, ok = strings.Cut(rest[2:], `"`)
		attrs, ok = append(attrs, a), ok && isPlain(a.Value, &inValue)
	}
	return tag, 0
}

// cutName takes off an ASCII name with at most one colon, each side of which is a name.
func cutName(text string) (name xml.Name, rest string, ok bool) {
	start := 0
	for i := range len(text) {
		switch c := text[i]; {
		case c|0x20 >= 'a' && c|0x20 <= 'z' || c == '_':
		case i == start || c >= utf8.RuneSelf || c == ':' && start > 0:
			return name, "", false
		case c >= '0' && c <= '9' || c == '-' || c == '.':
		case c == ':':
			name.Space, start = text[:i], i+1
		default:
			name.Local = text[start:i]
			return name, text[i:], true
		}
	}
	return name, "", false
}

func trimBlanks(text string) string {
	for text != "" && (text[0] == ' ' || text[0] == '\n' || text[0] == '\t' || text[0] == '\r') {
		text = text[1:]
	}
	return text
}

// These mark all but the ASCII characters that stand for themselves.
var (
	inText  = markNotPlain("&]", "\t\n")
	inValue = markNotPlain("&<]", "")
)

func markNotPlain(special, controls string) (marks [256]uint8) {
	for c := range rune(len(marks)) {
		if c >= utf8.RuneSelf || strings.ContainsRune(special, c) || c < ' ' && !strings.ContainsRune(controls, c) {
			marks[c] = 1
		}
	}
	return marks
}

func isPlain(text string, marks *[256]uint8) bool {
	for {
		text = text[indexMarked(text, marks):]
		r, size := utf8.DecodeRuneInString(text)
		if size <= 1 || r >= utf8.RuneError && r <= 0xFFFF {
			return text == ""
		}
		text = text[size:]
	}
}

// indexMarked returns the index of the first byte with a mark, or the length.
func indexMarked[T string | []byte](s T, marks *[256]uint8) int {
	i := 0
	for ; i+8 <= len(s); i += 8 {
		if b := s[i : i+8]; marks[b[0]]|marks[b[1]]|marks[b[2]]|marks[b[3]]|marks[b[4]]|marks[b[5]]|marks[b[6]]|marks[b[7]] != 0 {
			break
		}
	}
	for i < len(s) && marks[s[i]] == 0 {
		i++
	}
	return i
}
