package sdshare

import (
	"mime"
	"strings"

	"github.com/sdgate/sdgate/fragment"
	"github.com/sdgate/sdgate/internal/rdf"
	"github.com/sdgate/sdgate/internal/xtm"
)

// Deletion returns the fragment that says a resource is gone.
func Deletion(ids []fragment.Identifier, mediaType, prefix string) *fragment.Fragment {
	f := &fragment.Fragment{Identifiers: ids, Deleted: true, MediaType: essence(mediaType), Prefix: prefix}
	switch SyntaxOf(mediaType) {
	case XTM:
		version := Param(mediaType, "version")
		if version != xtm.V20 && version != xtm.V21 {
			version = xtm.V10
		}
		f.MediaType, f.Body = XTMVersionType(version), xtm.Deletion(version, ids)
	case NQuads, TriG:
		f.MediaType = NTriplesType
	case RDFXML:
		f.Body = []byte(rdf.OpenXML + rdf.CloseXML)
	default:
		if !atomCarries(f.MediaType) {
			return Deletion(ids, RDFXMLType, prefix)
		}
	}
	return f
}

// atomCarries reports whether content may have a media type: RFC 4287 rules out composite ones.
func atomCarries(name string) bool {
	top, _, ok := strings.Cut(mime.FormatMediaType(name, nil), "/")
	return ok && top != "multipart" && top != "message"
}

// ResolveDeletion makes the deletion of a topic hit the one that a log holds. SDShare 1.0 does not say
// what kind of identifier a resource is, and an empty fragment cannot show that it is a
// subject locator.
func ResolveDeletion(f *fragment.Fragment, holds func(fragment.Identifier) bool) {
	id := f.Identifiers[0]
	locator := fragment.Identifier{Kind: fragment.SubjectLocator, IRI: id.IRI}
	if f.Deleted && len(f.Identifiers) == 1 && id.Kind == fragment.Resource && SyntaxOf(f.MediaType) == XTM && !holds(id) && holds(locator) {
		resolved := Deletion([]fragment.Identifier{locator}, f.MediaType, f.Prefix)
		f.Identifiers, f.Body = resolved.Identifiers, resolved.Body
	}
}
