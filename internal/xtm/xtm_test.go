package xtm

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/sdgate/sdgate/fragment"
	"github.com/sdgate/sdgate/internal/corpus"
	"github.com/sdgate/sdgate/internal/strictxml"
)

const prefix = "http://p.example/map.xtm"

func si(iri string) fragment.Identifier {
	return fragment.Identifier{Kind: fragment.SubjectIdentifier, IRI: iri}
}
func sl(iri string) fragment.Identifier {
	return fragment.Identifier{Kind: fragment.SubjectLocator, IRI: iri}
}
func ii(iri string) fragment.Identifier {
	return fragment.Identifier{Kind: fragment.ItemIdentifier, IRI: iri}
}

func inVersion(version, content string) string {
	return string(openMap(version)) + content + "</topicMap>"
}

func read(document string) (*Map, error) {
	s, root, err := strictxml.Open(strings.NewReader(document), strictxml.Options{})
	if err != nil {
		return nil, err
	}
	return Read(s, root, prefix)
}

func mustRead(t *testing.T, document string) *Map {
	t.Helper()
	m, err := read(document)
	if err != nil {
		t.Fatalf("%.300s: %v", document, err)
	}
	return m
}

const (
	topic1 = `<topic id="a"><subjectIdentity><resourceRef xlink:href="urn:l"/><subjectIndicatorRef xlink:href="urn:s"/></subjectIdentity></topic>`
	topic2 = `<topic id="a"><subjectLocator href="urn:l"/><subjectIdentifier href="urn:s"/></topic>`
	name2  = `<name><value>A</value></name>`
)

var topicCases = []struct {
	name, version, content string
	bare                   bool
}{
	{"identifiers alone", V10, topic1, true},
	{"a role by local id", V10, topic1 + `<association><member><topicRef xlink:href="#a"/></member></association>`, false},
	{"a role by full id", V10, `<association><member><topicRef xlink:href="map.xtm#a"/></member></association>` + topic1, false},
	{"a role by locator", V10, topic1 + `<association><member><resourceRef xlink:href="urn:l"/></member></association>`, false},
	{"only a role's type", V10, topic1 + `<association><member><roleSpec><topicRef xlink:href="#a"/></roleSpec><topicRef xlink:href="#b"/></member></association>`, true},
	{"only another's type", V20, topic2 + `<topic id="b"><instanceOf><topicRef href="#a"/></instanceOf>` + name2 + `</topic>`, true},
	{"a name on a second element", V20, topic2 + `<topic id="b"><itemIdentity href="urn:s"/>` + name2 + `</topic>`, false},
	{"a name merged in by a third", V20, topic2 + `<topic id="b">` + name2 + `</topic><topic id="c"><itemIdentity href="#b"/><itemIdentity href="#a"/></topic>`, false},
	{"a name on its namesake locator", V20, topic2 + `<topic id="b"><subjectLocator href="urn:s"/>` + name2 + `</topic>`, true},
	{"a role by identifier", V21, topic2 + `<association><role><subjectIdentifierRef href="urn:s"/></role></association>`, false},
}

func TestATopicIsBareWithoutNameOccurrenceOrRole(t *testing.T) {
	for _, c := range topicCases {
		m := mustRead(t, inVersion(c.version, c.content))
		for _, id := range []fragment.Identifier{si("urn:s"), sl("urn:l"), ii(prefix + "#a")} {
			if ids, found, bare := m.Match([]fragment.Identifier{id}); !found || bare != c.bare || ids[0] != id || m.Version != c.version {
				t.Errorf("%s: %v matches as %v in version %s, found: %t, bare: %t", c.name, id, ids, m.Version, found, bare)
			}
		}
		if _, found, bare := m.Match([]fragment.Identifier{si("urn:l"), ii("#a")}); found || bare {
			t.Errorf("%s: a stranger's identifiers match", c.name)
		}
	}
}

func TestLocalIDsFollowTheRootsBase(t *testing.T) {
	m := mustRead(t, strings.Replace(inVersion(V10, topic1), ">", ` xml:base="other.xtm">`, 1))
	if _, found, _ := m.Match([]fragment.Identifier{ii("http://p.example/other.xtm#a")}); !found {
		t.Errorf("the topic is known as %v", m.topics[0].ids)
	}
}

func TestADeletionIsABareTopicWithAnIDOfItsOwn(t *testing.T) {
	ids := []fragment.Identifier{ii("urn:i"), si(`urn:s?a&"b"`), sl("urn:l")}
	for _, version := range []string{V10, V20, V21} {
		m := mustRead(t, string(Deletion(version, ids)))
		for _, id := range ids {
			if got, _, bare := m.Match([]fragment.Identifier{id}); !bare || got[0] != id || m.Version != version || m.IsEmpty() {
				t.Errorf("%s does not delete %v", Deletion(version, ids), id)
			}
		}
		other := mustRead(t, string(Deletion(version, []fragment.Identifier{si("urn:other")})))
		if _, found, _ := m.Match(other.topics[0].ids); found {
			t.Errorf("two deletions in version %s would merge", version)
		}
		if empty := mustRead(t, string(Empty(version))); !empty.IsEmpty() || empty.Version != version {
			t.Errorf("%s is not an empty map of version %s", Empty(version), version)
		}
	}
}

func TestDigestFollowsTheMeaning(t *testing.T) {
	const original = `<topic id="a"><name><value>A b</value></name><occurrence><resourceData datatype="urn:x">c<i>d</i><b/></resourceData></occurrence></topic><topic id="b"/>`
	digest := func(content string) [32]byte { return mustRead(t, inVersion(V20, content)).Digest() }
	for _, c := range []struct {
		from, to string
		same     bool
	}{
		{"<name>", "\n  <!-- note --><name>\n", true},
		{"A b", "<![CDATA[A]]>&#32;b", true},
		{`<topic id="b"/>`, `<t:topic xmlns:t="` + namespace2 + `" id='b'></t:topic>`, true},
		{original, `<topic id="b"/>` + strings.TrimSuffix(original, `<topic id="b"/>`), true},
		{"A b", "A  b", false},
		{"urn:x", "urn:y", false},
		{"<i>d</i><b/>", "<b/><i>d</i>", false},
		{`id="b"`, `id="c"`, false},
		{`</name><occurrence>`, `</name></topic><topic id="b"><occurrence>`, false},
	} {
		if same := digest(strings.Replace(original, c.from, c.to, 1)) == digest(original); same != c.same {
			t.Errorf("changing %q to %q keeps the digest: %t", c.from, c.to, same)
		}
	}
}

func TestRealMapsAreRead(t *testing.T) {
	for name, want := range map[string]int{"topicmaps/ADL-FTT.xtm": 465, "recorded/ontopia-2011/08-snapshot.xtm": 216} {
		document := corpus.Read(t, name)
		m := mustRead(t, string(document))
		if associations := bytes.Count(document, []byte("</association>")); len(m.topics) != want || len(m.associations) != associations {
			t.Errorf("%s has %d topics and %d associations, want %d and %d", name, len(m.topics), len(m.associations), want, associations)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, c := range topicCases {
		f.Add(inVersion(c.version, c.content))
	}
	f.Fuzz(func(t *testing.T, document string) {
		m, err := read(document)
		if err != nil {
			return
		}
		for _, topic := range m.topics {
			if ids, found, bare := m.Match(topic.ids); len(ids) > 0 && (!found || bare != topic.isBare() || !slices.Equal(ids, topic.ids)) {
				t.Errorf("%v matches as %v, found: %t, bare: %t", topic.ids, ids, found, bare)
			}
		}
		if again := mustRead(t, string(m.root.Append(nil))); again.Digest() != m.Digest() {
			t.Error("the map has another digest once written")
		}
	})
}
