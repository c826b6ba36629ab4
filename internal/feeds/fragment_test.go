package feeds

import (
	"net/http"
	"strings"
	"testing"

	"github.com/sdgate/sdgate/internal/sdshare"
	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestAnRDFFragmentIsOfferedInTheSyntaxesOfTheSnapshot(t *testing.T) {
	t.Parallel()
	s := serve(t)
	s.append(s.fragment("urn:a", "text/turtle", `<urn:a> <urn:e:p> [ <urn:e:q> "v" ] .`), s.fragment("urn:gone", sdshare.NTriplesType, ""),
		s.fragment("urn:odd", sdshare.NTriplesType, "<urn:odd> <urn:1> \"v\" .\n"))
	links := map[string]string{}
	for _, e := range s.feed(s.url + "fragments").Entries {
		for _, l := range e.Links {
			links[e.Resource+" "+l.Type] = l.Href
		}
	}
	sdtest.Expect(t, "the links", len(links), 4+3+3)
	for link, want := range map[string]string{
		"urn:a text/turtle": `[ <urn:e:q> "v" ]`, "urn:a text/plain": `_:b1 <urn:e:q> "v" .`, "urn:a application/rdf+xml": `rdf:nodeID="b1"`,
		"urn:gone application/rdf+xml": "\">\n</rdf:RDF>",
		"urn:a application/ld+json":    `{"@id":"urn:a","urn:e:p":{"urn:e:q":"v"}}`, "urn:gone application/ld+json": "{}",
	} {
		a := s.want(http.StatusOK, links[link])
		if _, mediaType, _ := strings.Cut(link, " "); !strings.Contains(a.body, want) || !strings.HasPrefix(a.header.Get("Content-Type"), mediaType) {
			t.Errorf("%s is %s: %s", link, a.header.Get("Content-Type"), a.body)
		}
	}
	wantCounts(t, s.want(http.StatusOK, links["urn:a text/turtle"], "Accept", "application/json").body, map[string]int{`"@id":"urn:a"`: 1})
	wantCounts(t, s.want(http.StatusOK, s.url+"snapshot", "Accept", "application/json").body, map[string]int{`{"@graph":[`: 1, `"@id":"urn:a"`: 1, "},\n{": 1, "urn:gone": 0})
	sdtest.Expect(t, "the links for another gateway", len(s.feed(s.url+"fragments", "User-Agent", "sdgate").Entries[0].Links), 2)
	odd := links["urn:odd application/rdf+xml"]
	a := s.want(http.StatusOK, odd)
	wantCounts(t, a.header.Get("Content-Type")+a.body, map[string]int{"application/n-triples": 1, "<urn:odd> <urn:1>": 1})
	wantCounts(t, s.want(http.StatusNotAcceptable, odd, "Accept", sdshare.RDFXMLType).body, map[string]int{"no name for the property": 1})
}
