package sdshare

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sdgate/sdgate/fragment"
	"github.com/sdgate/sdgate/internal/strictxml"
)

const nTriples = "application/n-triples"

func newSnapshot(t *testing.T) *Snapshot {
	s := &Snapshot{Dir: t.TempDir(), Prefix: "http://p.example/", MaxBody: 1 << 20}
	t.Cleanup(s.Close)
	return s
}

// split returns the parts of a snapshot by their first identifier.
func split(t *testing.T, s *Snapshot, mediaType string, chunks ...string) map[string]Part {
	t.Helper()
	for _, chunk := range chunks {
		if err := s.Add(strings.NewReader(chunk), mediaType, "http://source.example/snapshot", strictxml.Options{}); err != nil {
			t.Fatal(err)
		}
	}
	resources, err := s.Sort(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	parts := map[string]Part{}
	for part, err := range s.Parts() {
		if err != nil {
			t.Fatal(err)
		}
		parts[part.Identifiers[0].IRI] = part
	}
	if resources != len(parts) {
		t.Errorf("Sort counts %d resources, but there are %d", resources, len(parts))
	}
	return parts
}

func TestAResourceGetsItsStatementsAndTheBlankNodesThatTheyReach(t *testing.T) {
	for name, c := range map[string]struct {
		chunks []string
		want   map[string]string
	}{
		"scattered and repeated": {
			chunks: []string{`<a:> <p:> 1 . <b:> <p:> <a:> . <a:> <p:> "x"@en .`, `<a:> <p:> 1, "" .`},
			want:   map[string]string{"a:": `<a:> <p:> 1, "x"@en, "" .`, "b:": `<b:> <p:> <a:> .`},
		},
		"a chain, backwards over chunks": {
			chunks: []string{`_:z <p:> 1 .`, `_:y <p:> _:z, _:empty .`, `<a:> <p:> _:y . _:z <p:> 2 .`},
			want:   map[string]string{"a:": `<a:> <p:> [ <p:> [ <p:> 1, 2 ], [] ] .`},
		},
		"a cycle": {
			chunks: []string{`<a:> <p:> _:x . _:x <p:> _:y . _:y <p:> _:x, _:y, <a:> .`},
			want:   map[string]string{"a:": `<a:> <p:> _:x . _:x <p:> _:y . _:y <p:> _:x, _:y, <a:> .`},
		},
		"a shared node": {
			chunks: []string{`<a:> <p:> _:x . <b:> <p:> _:x . _:x <p:> <b:> .`},
			want:   map[string]string{"a:": `<a:> <p:> [ <p:> <b:> ] .`, "b:": `<b:> <p:> [ <p:> <b:> ] .`},
		},
		"nodes with no label in two chunks": {
			chunks: []string{`<a:> <p:> [ <p:> 1 ] .`, `<b:> <p:> [ <p:> 2 ] .`},
			want:   map[string]string{"a:": `<a:> <p:> [ <p:> 1 ] .`, "b:": `<b:> <p:> [ <p:> 2 ] .`},
		},
		"nothing": {},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSnapshot(t)
			parts := split(t, s, "text/turtle", c.chunks...)
			if len(parts) != len(c.want) {
				t.Fatalf("got %d resources, want %d", len(parts), len(c.want))
			}
			for resource, want := range c.want {
				got := parts[resource].Fragment.Body
				if readFragment(t, document(nTriples, string(got))).Digest != readFragment(t, document("text/turtle", want)).Digest {
					t.Errorf("%s has\n%swant %s", resource, got, want)
				}
			}
		})
	}
}

func TestAPartKeepsTheSyntaxAndEqualsTheFetchedFragment(t *testing.T) {
	for _, c := range []struct{ mediaType, body, want string }{
		{RDFXMLType, rdfXML(description), RDFXMLType},
		{"application/xml", "\uFEFF" + rdfXML(description), RDFXMLType},
		{"text/plain; charset=utf-8", triple, "text/plain"},
		{nTriples, triple, nTriples},
		{"text/turtle", `@prefix p: <urn:p:> . <http://e.example/1> p:name 'x' .`, "text/turtle"},
		{XTMType, topicMap(namedTopic), XTMVersionType("2.0")},
		{"text/xml", topicMap(namedTopic), XTMVersionType("2.0")},
	} {
		f := split(t, newSnapshot(t), c.mediaType, c.body)[resourceIRI].Fragment
		if f.MediaType != c.want || f.Prefix != "http://p.example/" {
			t.Errorf("%s gives %s with the prefix %q, want %s", c.mediaType, f.MediaType, f.Prefix, c.want)
		}
		if readFragment(t, document(c.mediaType, c.body)).Digest != f.Digest || readFragment(t, document(f.MediaType, string(f.Body))).Digest != f.Digest {
			t.Errorf("%s: this differs from what it was split from:\n%s", c.mediaType, f.Body)
		}
	}
}

func TestALargeResourceIsWholeOrLeftOut(t *testing.T) {
	var hub, list strings.Builder
	for n := range 5000 {
		fmt.Fprintf(&hub, "<hub:> <p:> \"%d\" .\n", n)
		fmt.Fprintf(&list, "_:n%d <p:> _:n%d .\n", n, n+1)
	}
	chunks := []string{hub.String(), triple, list.String(), "<list:> <p:> _:n0 ."}
	whole, small := split(t, newSnapshot(t), nTriples, chunks...), newSnapshot(t)
	small.MaxBody = 1000
	cut := split(t, small, nTriples, chunks...)
	for resource, want := range map[string]int{"hub:": 5000, "list:": 5001} {
		if got := strings.Count(string(whole[resource].Fragment.Body), "\n"); got != want {
			t.Errorf("%s has %d statements, want %d", resource, got, want)
		}
		wantError(t, cut[resource].Problem, "max_payload of 1000")
	}
	if cut[resourceIRI].Fragment == nil {
		t.Errorf("the small resource is left out too: %v", cut[resourceIRI].Problem)
	}
}

func TestWhatIsNoSoundSnapshotIsRefused(t *testing.T) {
	for _, c := range []struct{ mediaType, body, want string }{
		{"application/json", "{}", `"application/json" cannot be split`},
		{"application/xml", "<error/>", "cannot be split"},
		{RDFXMLType, "<e:error xmlns:e='urn:e:'/>", "not rdf:RDF"},
		{RDFXMLType, loginPage, "HTML"},
		{RDFXMLType, "", "empty"},
		{RDFXMLType, strings.TrimSuffix(rdfXML(description), "</rdf:RDF>"), "cut off"},
		{RDFXMLType, rdfXML(description) + "Fatal error", "text"},
		{nTriples, triple[:30], "line 1"},
		{nTriples, loginPage, "line 1"},
		{XTMType, rdfXML(description), "not a topicMap"},
		{XTMType, strings.TrimSuffix(topicMap(namedTopic), "</topicMap>"), "cut off"},
		{XTMType, topicMap(namedTopic + "Out of memory"), "text does not belong"},
		{XTMType, topicMap(namedTopic + "<error/>"), "does not belong"},
		{XTMType, topicMap(`<topic><name><value>x</value></name></topic>`), "no identifier"},
	} {
		t.Run(c.want, func(t *testing.T) {
			wantError(t, newSnapshot(t).Add(strings.NewReader(c.body), c.mediaType, "http://source.example/", strictxml.Options{}), c.want)
		})
	}
}

func TestChunksMustAgreeInKind(t *testing.T) {
	topics, graph := topicMap(namedTopic), rdfXML(description)
	for _, c := range [][3]string{{topics, graph, "mix"}, {graph, topics, "mix"}, {topics, strings.Replace(topics, "2.0", "2.1", 1), "XTM version"}} {
		s := newSnapshot(t)
		if err := s.Add(strings.NewReader(c[0]), "text/xml", "", strictxml.Options{}); err != nil {
			t.Fatal(err)
		}
		wantError(t, s.Add(strings.NewReader(c[1]), "text/xml", "", strictxml.Options{}), c[2])
	}
}

func TestFindGivesTheMostUnderAnyIdentifier(t *testing.T) {
	topics, graph := newSnapshot(t), newSnapshot(t)
	split(t, topics, XTMType, topicMap(namedTopic+`<topic id="bare"/>`))
	split(t, graph, nTriples, "<"+resourceIRI+"> <p:> <object:> .")
	named, other := identifier(fragment.Resource, resourceIRI), identifier(fragment.Resource, "object:")
	local, bare := identifier(fragment.ItemIdentifier, "http://p.example/#t"), identifier(fragment.ItemIdentifier, "http://p.example/#bare")
	for _, c := range []struct {
		in   *Snapshot
		ids  []fragment.Identifier
		want Presence
	}{
		{graph, []fragment.Identifier{other}, Absent},
		{graph, []fragment.Identifier{other, named}, Present},
		{topics, []fragment.Identifier{identifier(fragment.SubjectLocator, resourceIRI)}, Absent},
		{topics, []fragment.Identifier{other, local}, Present},
		{topics, []fragment.Identifier{bare, other}, Bare},
		{topics, []fragment.Identifier{bare, named}, Present},
	} {
		if got, err := c.in.Find(c.ids); got != c.want || err != nil {
			t.Errorf("%v: got %d (%v), want %d", c.ids, got, err, c.want)
		}
	}
}

func TestADeletionGoesToTheLocatorThatTheLogHolds(t *testing.T) {
	resource, locator := identifier(fragment.Resource, resourceIRI), identifier(fragment.SubjectLocator, resourceIRI)
	subject := identifier(fragment.SubjectIdentifier, resourceIRI)
	gone := func(id fragment.Identifier, mediaType string) *fragment.Fragment {
		return Deletion([]fragment.Identifier{id}, mediaType, "http://p.example/")
	}
	live := func() *fragment.Fragment {
		return &fragment.Fragment{Identifiers: []fragment.Identifier{resource}, MediaType: XTMType}
	}
	v2, onlyLocator := XTMVersionType("2.0"), map[fragment.Identifier]bool{locator: true}
	for name, c := range map[string]struct {
		f, want *fragment.Fragment
		held    map[fragment.Identifier]bool
	}{
		"the locator is held": {gone(resource, v2), gone(locator, v2), onlyLocator},
		"both are held":       {gone(resource, v2), gone(resource, v2), map[fragment.Identifier]bool{locator: true, resource: true}},
		"neither is held":     {gone(resource, v2), gone(resource, v2), nil},
		"the kind is given":   {gone(subject, v2), gone(subject, v2), onlyLocator},
		"not a topic":         {gone(resource, RDFXMLType), gone(resource, RDFXMLType), onlyLocator},
		"not a deletion":      {live(), live(), onlyLocator},
	} {
		ResolveDeletion(c.f, func(id fragment.Identifier) bool { return c.held[id] })
		if diff := cmp.Diff(c.want, c.f); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
