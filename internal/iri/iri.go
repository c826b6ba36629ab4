// Package iri resolves IRI references as RFC 3986 says, character for character.
//
// net/url will not do for data: it percent-encodes what is not ASCII, drops an empty
// fragment and refuses some valid IRIs, each of which changes what a resource is called.
package iri

import (
	"fmt"
	"strings"
)

// IsAbsolute reports whether ref starts with a scheme.
func IsAbsolute(ref string) bool {
	for i := range len(ref) {
		switch c := ref[i]; {
		case c|0x20 >= 'a' && c|0x20 <= 'z':
		case i > 0 && (c >= '0' && c <= '9' || c == '+' || c == '-' || c == '.'):
		default:
			return i > 0 && c == ':'
		}
	}
	return false
}

// Resolve resolves ref against base. An absolute ref is returned as it is.
func Resolve(base, ref string) string {
	if IsAbsolute(ref) {
		return ref
	}
	b, r := split(base), split(ref)
	switch {
	case r.authority != "":
		b.authority, b.path, b.query = r.authority, removeDots(r.path), r.query
	case r.path == "" && r.query == "":
	case r.path == "":
		b.query = r.query
	case r.path[0] == '/':
		b.path, b.query = removeDots(r.path), r.query
	case b.authority != "" && b.path == "":
		b.path, b.query = removeDots("/"+r.path), r.query
	default:
		b.path, b.query = removeDots(b.path[:strings.LastIndexByte(b.path, '/')+1]+r.path), r.query
	}
	return b.scheme + b.authority + b.path + b.query + r.fragment
}

// ToURI percent-encodes what a URI cannot hold, and leaves all else as it is. Given a path
// with such a character, net/url would encode all of it afresh, and turn %2F into a slash.
func ToURI(ref string) string {
	uri := make([]byte, 0, len(ref))
	for i, c := range []byte(ref) {
		stray := c == '%' && (i+2 >= len(ref) || strings.Trim(ref[i+1:i+3], "0123456789ABCDEFabcdef") != "")
		if stray || c <= ' ' || c > '~' || strings.IndexByte("\"<>\\^`{|}", c) >= 0 {
			uri = fmt.Appendf(uri, "%%%02X", c)
		} else {
			uri = append(uri, c)
		}
	}
	return string(uri)
}

// Public returns an address without the parts that may be secret: its user, password,
// query and fragment.
func Public(address string) string {
	p := split(WithoutUser(address))
	return p.scheme + p.authority + p.path
}

// WithoutUser returns an address without its user and password.
func WithoutUser(address string) string {
	p := split(address)
	if at := strings.LastIndexByte(p.authority, '@'); at >= 0 {
		p.authority = "//" + p.authority[at+1:]
	}
	return p.scheme + p.authority + p.path + p.query + p.fragment
}

// parts are the pieces of a reference, each with its delimiter.
type parts struct {
	scheme, authority, path, query, fragment string
}

func split(s string) (p parts) {
	if i := strings.IndexByte(s, '#'); i >= 0 {
		s, p.fragment = s[:i], s[i:]
	}
	if i := strings.IndexByte(s, '?'); i >= 0 {
		s, p.query = s[:i], s[i:]
	}
	if IsAbsolute(s) {
		i := strings.IndexByte(s, ':') + 1
		p.scheme, s = s[:i], s[i:]
	}
	if rest, ok := strings.CutPrefix(s, "//"); ok {
		host, _, _ := strings.Cut(rest, "/")
		p.authority, s = s[:2+len(host)], rest[len(host):]
	}
	p.path = s
	return p
}

func removeDots(path string) string {
	if !strings.Contains(path, ".") {
		return path
	}
	rest, rooted := strings.CutPrefix(path, "/")
	segments := strings.Split(rest, "/")
	kept := make([]string, 0, len(segments))
	for i, segment := range segments {
		if segment != "." && segment != ".." {
			kept = append(kept, segment)
			continue
		}
		if segment == ".." && len(kept) > 0 {
			kept = kept[:len(kept)-1]
		}
		if i == len(segments)-1 {
			kept = append(kept, "")
		}
	}
	if rooted {
		return "/" + strings.Join(kept, "/")
	}
	return strings.Join(kept, "/")
}
