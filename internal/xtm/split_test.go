package xtm

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sdgate/sdgate/fragment"
	"github.com/sdgate/sdgate/internal/strictxml"
)

// stored returns a sorted store, or the reason why a document is refused.
func stored(t *testing.T, limit int, documents ...string) (*Store, error) {
	st := NewStore(t.TempDir(), prefix, limit)
	t.Cleanup(st.Close)
	for _, document := range documents {
		s, root, err := strictxml.Open(strings.NewReader(document), strictxml.Options{})
		if err != nil {
			return nil, err
		}
		if err := cmp.Or(st.Add(s, root), s.Finish()); err != nil {
			return nil, err
		}
	}
	return st, st.Sort(t.Context())
}

// soundFragments returns the fragments by their identifiers, and checks what holds for all.
func soundFragments(t *testing.T, st *Store) map[string]*Map {
	t.Helper()
	all := map[string]*Map{}
	for f, err := range st.Fragments() {
		if err != nil || len(f.Identifiers) == 0 {
			t.Fatalf("no identifier, or an error (%v): %s", err, f.Body)
		}
		m := mustRead(t, string(f.Body))
		if _, found, bare := m.Match(f.Identifiers); !found || bare {
			t.Errorf("this would delete %v: %s", f.Identifiers, f.Body)
		}
		ids := map[string]int{}
		for n := range m.root.Elements() {
			if id := n.Get("id"); n.Name.Local == "topic" && id != "" {
				ids[id]++
				if ids[id] > 1 {
					t.Errorf("the id %q stands twice: %s", id, f.Body)
				}
			}
		}
		for n := range descendants(m.root.Children) {
			if ref, _ := href(n); n.Name.Local == "topicRef" && len(ref) > 1 && ref[0] == '#' && ids[ref[1:]] == 0 {
				t.Errorf("%q dangles: %s", ref, f.Body)
			}
		}
		var names []string
		for _, id := range f.Identifiers {
			names = append(names, string(id.Kind)+"="+strings.TrimPrefix(id.IRI, prefix))
		}
		slices.Sort(names)
		all[strings.Join(names, " ")] = m
	}
	if stated, _ := st.Topics(); stated != len(all) {
		t.Errorf("%d topics are counted, and %d yielded", stated, len(all))
	}
	return all
}

// In a pattern, {id} is a reference to a topic.
func refs(attr, pattern string) string {
	return strings.NewReplacer("{", `<topicRef `+attr+`="#`, "}", `"/>`).Replace(pattern)
}

func v1(pattern string) string  { return inVersion(V10, refs("xlink:href", pattern)) }
func v2(pattern string) string  { return inVersion(V20, refs("href", pattern)) }
func v21(pattern string) string { return inVersion(V21, refs("href", pattern)) }

const (
	baseName, nameX = `<baseName><baseNameString>x</baseNameString></baseName>`, `<name><value>x</value></name>`
	nameY           = `<name><value>y</value></name>`

	typeID1    = `<subjectIdentity><subjectIndicatorRef xlink:href="urn:type"/></subjectIdentity>`
	reifierID1 = `<subjectIdentity><subjectIndicatorRef xlink:href="#link"/></subjectIdentity>`
	link1      = `<association id="link"><instanceOf>{type}</instanceOf><member>{a}</member><member>{b}{a}</member></association>`
	typed1     = `<topic id="a"><instanceOf>{type}</instanceOf>` + baseName + `</topic>`

	reified2 = `<topic id="a"><name reifier="#r"><scope>{s}</scope><value>x</value></name></topic>`
	link2    = `<association><type>{t}</type><role><type>{t}</type>{a}</role><role><type>{t}</type>{b}</role></association>`
	link21   = `<association><reifier><subjectIdentifierRef href="urn:r"/></reifier><type>{t}</type>` +
		`<role><type>{t}</type><subjectLocatorRef href="urn:doc"/></role></association>`

	idA, idB = `<subjectIdentifier href="urn:a"/>`, `<subjectIdentifier href="urn:b"/>`
)

var implied21 = string(identified(V21, "topic-", []fragment.Identifier{sl("urn:doc")}))

var splitCases = map[string]struct {
	chunks []string
	want   map[string]string
	bare   int
}{
	"1.0 with a reifier and bare topics": {
		chunks: []string{v1(link1 + typed1 + `<topic id="b"/><topic id="unused"/>` +
			`<topic id="type"><instanceOf>{unused}</instanceOf>` + typeID1 + `</topic><topic id="r">` + reifierID1 + baseName + `</topic>`)},
		want: map[string]string{
			"ii=#a":    v1(typed1 + link1 + `<topic id="b"/><topic id="type">` + typeID1 + `</topic><topic id="r">` + reifierID1 + `</topic>`),
			"ii=#b":    v1(`<topic id="a"/>` + link1 + `<topic id="b"/><topic id="type">` + typeID1 + `</topic><topic id="r">` + reifierID1 + `</topic>`),
			"si=#link": v1(`<topic id="r">` + reifierID1 + baseName + `</topic>`),
		},
		bare: 2,
	},
	"2.0 with a reifier, and the map's own": {
		chunks: []string{strings.Replace(v2(reified2+`<topic id="r">`+idB+nameX+`</topic><topic id="s">`+idA+`</topic>`), ">", ` reifier="#s">`, 1)},
		want: map[string]string{
			"ii=#a":    v2(reified2 + `<topic id="r">` + idB + `</topic><topic id="s">` + idA + `</topic>`),
			"si=urn:b": v2(`<topic id="r">` + idB + nameX + `</topic>`),
		},
		bare: 1,
	},
	"2.1 with references by identifier": {
		chunks: []string{v21(link21 + `<topic><subjectIdentifier href="urn:r"/></topic>`)},
		want: map[string]string{
			"sl=urn:doc": strings.TrimSuffix(implied21, "</topicMap>") +
				refs("href", link21) + `<topic><subjectIdentifier href="urn:r"/></topic><topic id="t"/></topicMap>`,
		},
		bare: 1,
	},
	"players and types with no element": {
		chunks: []string{v2(link2)},
		want: map[string]string{
			"ii=#a": v2(link2 + `<topic id="a"/><topic id="b"/><topic id="t"/>`),
			"ii=#b": v2(link2 + `<topic id="a"/><topic id="b"/><topic id="t"/>`),
		},
	},
	"topics that a third one merges": {
		chunks: []string{v2(link2 + `<topic id="a">` + idA + nameX + `</topic><topic id="b">` + idB + `</topic><topic id="t">` + idA + idB + `</topic>`)},
		want: map[string]string{
			"si=urn:a si=urn:b": v2(link2 + `<topic id="a">` + idA + nameX + `</topic><topic id="b">` + idB + `</topic><topic id="t">` + idA + idB + `</topic>`),
		},
	},
	"a locator is another subject": {
		chunks: []string{v2(`<topic id="a">` + idA + nameX + `</topic><topic id="b"><subjectLocator href="urn:a"/>` + nameX + `</topic>`)},
		want: map[string]string{
			"si=urn:a": v2(`<topic id="a">` + idA + nameX + `</topic>`),
			"sl=urn:a": v2(`<topic id="b"><subjectLocator href="urn:a"/>` + nameX + `</topic>`),
		},
	},
	"item identifiers": {
		chunks: []string{v2(`<topic id="a"><itemIdentity href="urn:item"/>` + nameX + `</topic>`)},
		want:   map[string]string{"ii=#a ii=urn:item": v2(`<topic id="a"><itemIdentity href="urn:item"/>` + nameX + `</topic>`)},
	},
	"chunks that repeat a topic and an association": {
		chunks: []string{
			v2(`<topic id="a"><instanceOf>{t}</instanceOf>` + nameX + `</topic>` + link2),
			v2(`<topic id="a">` + idA + `<instanceOf>{b}</instanceOf>` + nameX + nameY + `</topic>` + link2),
		},
		want: map[string]string{
			"si=urn:a": v2(`<topic id="a">` + idA + `<instanceOf>{t}{b}</instanceOf>` + nameX + nameY + `</topic><topic id="b"/><topic id="t"/>` + link2),
			"ii=#b":    v2(`<topic id="a">` + idA + `</topic><topic id="b"/><topic id="t"/>` + link2),
		},
	},
	"chunks with other prefixes": {
		chunks: []string{
			v1(`<topic id="type"/>`),
			`<t:topicMap xmlns:t="` + namespace1 + `" xmlns:l="` + xlink + `"><t:topic id="a"><t:instanceOf><t:topicRef l:href="#type"/></t:instanceOf>` +
				`<t:baseName><t:baseNameString>x</t:baseNameString></t:baseName></t:topic></t:topicMap>`,
		},
		want: map[string]string{"ii=#a": v1(typed1 + `<topic id="type"/>`)},
		bare: 1,
	},
}

func TestATopicGetsItsAssociationsAndStubs(t *testing.T) {
	for name, c := range splitCases {
		t.Run(name, func(t *testing.T) {
			st, err := stored(t, 1<<20, c.chunks...)
			if err != nil {
				t.Fatal(err)
			}
			got := soundFragments(t, st)
			if _, bare := st.Topics(); len(got) != len(c.want) || bare != c.bare {
				t.Errorf("got %d fragments and %d bare topics, want %d and %d", len(got), bare, len(c.want), c.bare)
			}
			for topic, m := range got {
				if want, ok := c.want[topic]; !ok || m.Digest() != mustRead(t, want).Digest() {
					t.Errorf("%s has\n%s\nwant\n%s", topic, m.root.Append(nil), want)
				}
			}
		})
	}
}

func TestARepeatedTopicKeepsTheOrderOfTheSchema(t *testing.T) {
	st, err := stored(t, 1<<20, v1(`<topic id="a">`+baseName+`</topic>`), v1(`<topic id="a">`+typeID1+`</topic>`), v1(typed1))
	if err != nil {
		t.Fatal(err)
	}
	got := string(soundFragments(t, st)["si=urn:type"].root.Append(nil))
	if want := refs("xlink:href", `<instanceOf>{type}</instanceOf>`) + typeID1 + baseName + "</topic>"; !strings.Contains(got, want) {
		t.Errorf("got %s\nwant %s", got, want)
	}
}

func TestARepeatedTopicKeepsEachElementInItsNamespace(t *testing.T) {
	prefixed := `<x:topicMap xmlns:x="` + namespace2 + `" xmlns="" version="2.0"><x:topic id="a"/></x:topicMap>`
	st, err := stored(t, 1<<20, v2(`<topic id="first"/>`), prefixed, v2(`<topic id="a">`+nameX+`</topic>`))
	if err != nil {
		t.Fatal(err)
	}
	for n := range descendants(soundFragments(t, st)["ii=#a"].root.Children) {
		if n.Name.Space != namespace2 {
			t.Errorf("<%s> is in the namespace %q", n.Name, n.Name.Space)
		}
	}
}

func TestATopicOverTheLimitHasNoBody(t *testing.T) {
	var links strings.Builder
	for n := range 50 {
		fmt.Fprintf(&links, `<association><role>{hub}</role><role>{t%d}</role></association>`, n)
	}
	st, err := stored(t, 1000, v2(links.String()))
	if err != nil {
		t.Fatal(err)
	}
	var without []string
	for f, err := range st.Fragments() {
		if err != nil || f.Body == nil {
			without = append(without, fmt.Sprint(f.Identifiers[0].IRI, " ", err))
		}
	}
	if want := prefix + "#hub <nil>"; !slices.Equal(without, []string{want}) {
		t.Errorf("these have no body: %q; want %q", without, want)
	}
}

func FuzzSplit(f *testing.F) {
	for _, c := range splitCases {
		f.Add(c.chunks[0], c.chunks[len(c.chunks)-1])
	}
	for _, odd := range []string{"{}", "{ a}", "{a#b}", "{%61}", `<topicRef href=""/>`, `<topicRef href="other.xtm#a"/>`} {
		f.Add(v2(`<association><role>`+odd+`</role></association>`), v2(""))
	}
	f.Fuzz(func(t *testing.T, first, second string) {
		if st, err := stored(t, 64<<20, first, second); err == nil {
			soundFragments(t, st)
		}
	})
}
