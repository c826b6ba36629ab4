package feeds

import (
	"net/http"
	"slices"
	"strings"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/httpclient"
	"github.com/sdgate/sdgate/internal/jsonld"
	"github.com/sdgate/sdgate/internal/sdshare"
	"github.com/sdgate/sdgate/internal/xtm"
)

// conversionsOf returns the syntaxes that a fragment is offered in, beside its own.
func conversionsOf(f *bridge.Fragment) []conversion {
	own := sdshare.SyntaxOf(f.MediaType)
	return slices.DeleteFunc(slices.Clone(conversions), func(c conversion) bool { return !own.IsRDF() || sdshare.SyntaxOf(c.mediaType) == own })
}

// fragmentLinks gives another gateway only the fragment as it is, since it would prefer RDF/XML.
func (q *request) fragmentLinks(f *bridge.Fragment) []sdshare.Link {
	address := "fragments/" + f.Key().String()
	links := []sdshare.Link{{Type: f.MediaType, URL: address}}
	if q.r.UserAgent() == httpclient.UserAgent {
		return links
	}
	for _, c := range conversionsOf(f) {
		links = append(links, sdshare.Link{Type: c.mediaType, URL: address + "?syntax=" + c.name})
	}
	return links
}

// fragment serves a resource as it is now.
func (q *request) fragment() (err error) {
	var f *bridge.Fragment
	if key := (bridge.Key{}); key.UnmarshalText([]byte(q.r.PathValue("key"))) == nil {
		f, err = q.log.Get(q.ctx, key)
		if err != nil {
			return err
		}
	}
	if f == nil {
		http.Error(q.w, "no such fragment; if it was listed, its identifiers have changed, and it is listed again", http.StatusNotFound)
		return nil
	}
	mediaType := q.chooseType(f)
	if mediaType == "" || !isModified(q.w, q.r, token(f.Position), mediaType) {
		return nil
	}
	body := sdshare.PulledBody(f)
	if mediaType != f.MediaType {
		body, err = conversionTo(mediaType).convert(f)
	}
	// RDF/XML cannot say everything, and its link was listed before that was known.
	if err != nil && q.accepts(f.MediaType) {
		aliases := aliasesOf(f.MediaType) // text/plain would not tell the client that the syntax is another
		mediaType, body = aliases[len(aliases)-1], f.Body
	} else if err != nil {
		refuseAccept(q.w, f.MediaType+": "+err.Error())
		return nil
	}
	q.w.Header().Set("Content-Type", withCharset(mediaType))
	if len(body) == 0 && sdshare.SyntaxOf(mediaType).IsXML() {
		q.w.WriteHeader(http.StatusNoContent) // XML of an unknown kind has no empty document
	}
	_, _ = q.w.Write(body) // the client has left
	return nil
}

// chooseType returns the link's type or, if the request refuses that, another. If none will do it
// answers, and returns "".
func (q *request) chooseType(f *bridge.Fragment) string {
	types := []string{f.MediaType}
	for _, c := range conversionsOf(f) {
		if c.name == q.r.URL.Query().Get("syntax") {
			types = slices.Insert(types, 0, c.mediaType)
		} else {
			types = append(types, c.mediaType)
		}
	}
	if i := slices.IndexFunc(types, q.accepts); i >= 0 {
		return types[i]
	}
	refuseAccept(q.w, strings.Join(types, " or "))
	return ""
}

func (q *request) accepts(mediaType string) bool {
	return slices.ContainsFunc(aliasesOf(mediaType), func(alias string) bool { return quality(acceptOf(q.r), alias) > 0 })
}

// aliasesOf returns the types by which a client may ask for one.
func aliasesOf(mediaType string) []string {
	switch syntax := sdshare.SyntaxOf(mediaType); {
	case syntax == sdshare.NTriples:
		return []string{sdshare.NTriplesType, "application/n-triples"}
	case mediaType == jsonld.MediaType:
		return []string{mediaType, "application/json"}
	case mediaType == sdshare.XTMType:
		return []string{sdshare.XTMVersionType(xtm.V10), sdshare.XTMVersionType(xtm.V20), sdshare.XTMVersionType(xtm.V21), "application/xml"}
	case syntax.IsXML():
		return []string{mediaType, "application/xml"}
	}
	return []string{mediaType}
}

func withCharset(mediaType string) string {
	if sdshare.SyntaxOf(mediaType) == sdshare.Binary {
		return mediaType
	}
	return mediaType + "; charset=utf-8"
}
