package e2e

import (
	"encoding/xml"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sdgate/sdgate/internal/corpus"
	"github.com/sdgate/sdgate/internal/sdtest"
)

// element is XTM 1.0, read without sdgate's own code.
type element struct {
	XMLName  xml.Name
	ID       string    `xml:"id,attr"`
	Href     string    `xml:"href,attr"`
	Text     string    `xml:",chardata"`
	Children []element `xml:",any"`
}

func readElement(t *testing.T, document []byte) (e element) {
	t.Helper()
	if err := xml.Unmarshal(document, &e); err != nil {
		t.Fatal(err)
	}
	return e
}

func (e element) String() string {
	if e.Children == nil {
		return fmt.Sprintf("%s(%s %q)", e.XMLName.Local, e.Href, e.Text)
	}
	var children []string
	for _, child := range e.Children {
		children = append(children, child.String())
	}
	slices.Sort(children)
	return fmt.Sprint(e.XMLName.Local, children)
}

// at returns the elements at the end of a path of names.
func (e element) at(path ...string) (found []element) {
	if len(path) == 0 {
		return []element{e}
	}
	for _, child := range e.Children {
		if child.XMLName.Local == path[0] {
			found = append(found, child.at(path[1:]...)...)
		}
	}
	return found
}

func (e element) references() (ids []string) {
	if id, local := strings.CutPrefix(e.Href, "#"); local && e.XMLName.Local == "topicRef" {
		return []string{id}
	}
	for _, child := range e.Children {
		ids = append(ids, child.references()...)
	}
	return ids
}

// fact is a name, an occurrence, a type or an association.
type fact struct {
	element
	of []string // the local ids of its topic, or of its players
}

// topicMap holds facts by their text, and applies entries as Ontopia does.
type topicMap map[string]fact

func factsOf(document element) topicMap {
	facts := topicMap{}
	for _, topic := range document.at("topic") {
		for i, e := range slices.Concat(topic.at("instanceOf"), topic.at("baseName"), topic.at("occurrence")) {
			facts[fmt.Sprint(topic.ID, " ", i, " ", e)] = fact{e, []string{topic.ID}}
		}
	}
	for _, association := range document.at("association") {
		facts[association.String()] = fact{association, element{Children: association.at("member", "topicRef")}.references()}
	}
	return facts
}

func (m topicMap) apply(t *testing.T, prefix string, e sdtest.Entry) {
	t.Helper()
	fragment, own, defined := readElement(t, e.Content), "", map[string]bool{}
	for _, topic := range fragment.at("topic") {
		for _, ref := range append(topic.at("subjectIdentity", "subjectIndicatorRef"), element{Href: "#" + topic.ID}) {
			if ref.Href == e.Resource || prefix+ref.Href == e.Resource {
				own = topic.ID
			}
		}
		defined[topic.ID] = true
	}
	if own == "" && !e.Deleted {
		t.Errorf("no topic in the entry is %s", e.Resource)
	}
	for _, id := range fragment.references() {
		if !defined[id] {
			t.Errorf("%s: the reference to #%s dangles", e.Resource, id)
		}
	}

	bare := true
	maps.DeleteFunc(m, func(_ string, f fact) bool { return slices.Contains(f.of, own) })
	for text, f := range factsOf(fragment) {
		if slices.Contains(f.of, own) {
			m[text], bare = f, bare && f.XMLName.Local == "instanceOf"
		}
	}
	if bare {
		maps.DeleteFunc(m, func(_ string, f fact) bool { return slices.Contains(f.of, own) || slices.Contains(f.references(), own) })
	}
}

func wantTopicMap(t *testing.T, s *sdtest.Subscriber, want topicMap, wantCounts map[string]int) {
	t.Helper()
	got, counts := topicMap{}, map[string]int{}
	for _, e := range s.Entries() {
		got.apply(t, s.Batches()[0].Prefix, e)
	}
	for _, f := range got {
		counts[f.XMLName.Local]++
	}
	if diff := cmp.Diff(slices.Sorted(maps.Keys(want)), slices.Sorted(maps.Keys(got))); diff != "" || !maps.Equal(counts, wantCounts) {
		t.Errorf("the subscriber holds %v, want %v (-served +held):\n%.4000s", counts, wantCounts, diff)
	}
}

func TestAThesaurusArrivesWhole(t *testing.T) {
	// Not parallel: it keeps the cores busy, and would starve the others or be starved.
	document, source := corpus.Read(t, "topicmaps/ADL-FTT.xtm"), sourceOf(t, 0)
	offerSnapshot(source, xtmType, document)
	_, search, _ := relay(t, source.URL)

	// Two of its 1,150 associations are the same but for the order of their roles.
	wantTopicMap(t, search, factsOf(readElement(t, document)),
		map[string]int{"baseName": 1522, "occurrence": 429, "association": 1149, "instanceOf": 678})
}

func TestOntopiasSnapshotArrivesWhole(t *testing.T) {
	t.Parallel()
	responses := recording(t, "ontopia-2011")
	_, search, status := relay(t, replay(t, responses)+"/collection.jsp?topicmap=b.xtm")

	// The feed lists one topic, so its fragment is what counts.
	want := factsOf(readElement(t, responses["/snapshot.jsp?topicmap=b.xtm&syntax=xtm"].body))
	want.apply(t, "", sdtest.Entry{Resource: "http://e.example/1", Content: responses["/fragment.jsp?topicmap=b.xtm&topic=1738&syntax=xtm"].body})
	wantTopicMap(t, search, want, map[string]int{"baseName": 229, "occurrence": 500, "association": 264, "instanceOf": 175})
	wantText(t, "the notes", fmt.Sprint(status.Collection("things").LastResync.Notes), "only as stubs: 1")
}
