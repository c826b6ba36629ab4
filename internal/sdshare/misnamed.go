package sdshare

import (
	"net/url"
	"strings"

	"github.com/sdgate/sdgate/fragment"
	"github.com/sdgate/sdgate/internal/rdf"
	"github.com/sdgate/sdgate/internal/strictxml"
)

// misnamed remembers the names in a snapshot that are not IRIs. Such a name has gained a stray
// character, or lost its escapes, and the resource that was meant must not look deleted.
type misnamed map[fragment.Key]bool

func isValidName(name string) bool { return rdf.IsPlainIRI(name) && !strictxml.IsSpoiled(name) }

func (m *misnamed) note(name string) {
	if isValidName(name) {
		return
	}
	if *m == nil {
		*m = misnamed{}
	}
	(*m)[withoutFaults(name)] = true
}

func (m *misnamed) mayMean(name string) bool { return len(*m) > 0 && (*m)[withoutFaults(name)] }

func withoutFaults(name string) fragment.Key {
	if unescaped, err := url.PathUnescape(name); err == nil {
		name = unescaped
	}
	valid := strings.Map(func(r rune) rune {
		if !isValidName(string(r)) {
			return -1
		}
		return r
	}, name)
	return fragment.Identifier{Kind: fragment.Resource, IRI: valid}.Key()
}
