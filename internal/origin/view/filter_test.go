package view

import (
	"slices"
	"strings"
	"testing"

	"github.com/sdgate/sdgate/fragment"
	"github.com/sdgate/sdgate/internal/rdf"
	"github.com/sdgate/sdgate/internal/sdshare"
	"github.com/sdgate/sdgate/internal/sdtest"
)

func turtle(resource, text string) *fragment.Fragment {
	return &fragment.Fragment{Identifiers: []fragment.Identifier{{Kind: fragment.Resource, IRI: resource}}, MediaType: "text/turtle", Body: []byte("@prefix : <urn:> . " + text)}
}

// brief returns a fragment's statements on one line, without "urn:" and in order.
func brief(t *testing.T, f *fragment.Fragment) string {
	statements, err := sdshare.Statements(f)
	sdtest.Must(t, err)
	text := strings.NewReplacer("<"+rdf.Type+">", "a", "<urn:", "", ">", "", " .\n", "\n").Replace(string(rdf.AppendNTriples(nil, statements, &rdf.Labels{Prefix: "b"})))
	return strings.Join(slices.Sorted(slices.Values(strings.Split(strings.TrimSpace(text), "\n"))), "; ")
}

func urns(names string) (iris []string) {
	for name := range strings.FieldsSeq(names) {
		iris = append(iris, "urn:"+name)
	}
	return iris
}

func TestRDFIsFilteredAtAnyDepth(t *testing.T) {
	meters, noOwner := Settings{Types: urns("Meter Pump")}, Settings{Omit: urns("owner")}
	for _, c := range []struct {
		view       Settings
		text, want string
	}{
		{meters, `:m a :Meter; :n "1" .`, `m a Meter; m n "1"`},
		{meters, `:m a :Customer; :has [a :Meter] .`, ``},
		{meters, `:m a "urn:Meter" .`, ``},
		{meters, `:m :n "1" . :other a :Meter .`, ``},
		{meters, `:m a :Meter; :owner :c . :c a :Customer; :name "SECRET"; :at [:n "SECRET"] .`, `m a Meter; m owner c`},
		{meters, `:m a :Meter; :next :p . :p a :Pump; :next :m .`, `m a Meter; m next p; p a Pump; p next m`},
		{Settings{Prefixes: urns("x m")}, `:m :n "1" .`, `m n "1"`},
		{Settings{Prefixes: urns("x"), Types: urns("Meter")}, `:m a :Meter .`, ``},
		{noOwner, `# SECRET` + "\n" + `:m :at _:SECRET . _:SECRET :n "1"; :owner [:name "SECRET"; :at [:n "SECRET"]] .`, `_:b1 n "1"; m at _:b1`},
		{noOwner, `:m :owner _:x; :user _:x . _:x :n "1"; :self _:x .`, `_:b1 n "1"; _:b1 self _:b1; m user _:b1`},
		{noOwner, `:m :n "1"; :owner :c . :c :name "SECRET"; :owns :m . [:about :m; :n "SECRET"] .`, `m n "1"`},
		{noOwner, `:m :owner :c .`, ``},
		{Settings{Properties: urns("at n")}, `:m a :Meter; :pin "SECRET"; :at [a :Place; :n "1"; :pin "SECRET"] .`, `_:b1 a Place; _:b1 n "1"; m a Meter; m at _:b1`},
		{Settings{Properties: urns("n owner"), Omit: []string{"urn:owner", rdf.Type}, Types: urns("Meter")}, `:m a :Meter; :n "1"; :owner :c .`, `m n "1"`},
	} {
		shown, err := filter{&c.view, func(string) {}}.apply(turtle("urn:m", c.text))
		sdtest.Must(t, err)
		got := ""
		if shown != nil {
			got = brief(t, shown)
			sdtest.Expect(t, "whether the body has a secret", strings.Contains(string(shown.Body), "SECRET"), false)
		}
		sdtest.Expect(t, c.text, got, c.want)
	}
}

func TestWhatCannotBeCutIsShownWholeOrLeftOut(t *testing.T) {
	topics := func(inside, beside string) *fragment.Fragment {
		return &fragment.Fragment{Identifiers: []fragment.Identifier{{Kind: fragment.SubjectIdentifier, IRI: "urn:m"}}, MediaType: sdshare.XTMType, Prefix: "urn:map", Body: []byte(
			`<topicMap xmlns="http://www.topicmaps.org/xtm/" version="2.0"><topic id="m"><subjectIdentifier href="urn:m"/>` + inside + `<name><value>M</value></name></topic>` +
				`<topic id="t"><subjectIdentifier href="urn:Meter"/></topic>` + beside + `</topicMap>`)}
	}
	const typed = `<instanceOf><topicRef href="#t"/></instanceOf>`
	role := func(player string) string {
		return `<association><type><topicRef href="#a"/></type><role><type><topicRef href="#a"/></type><topicRef href="#` + player + `"/></role></association>`
	}
	owned := strings.Replace(role("m"), "</role>", `</role><role><type><topicRef href="#a"/></type><topicRef href="#c"/></role>`, 1)
	old := topics("", "")
	old.Body = []byte(`<topicMap xmlns="http://www.topicmaps.org/xtm/1.0/" xmlns:x="http://www.w3.org/1999/xlink"><topic id="m"><instanceOf><subjectIndicatorRef x:href="urn:Meter"/></instanceOf>` +
		`<subjectIdentity><subjectIndicatorRef x:href="urn:m"/></subjectIdentity><baseName><baseNameString>M</baseNameString></baseName></topic></topicMap>`)
	picture, group := turtle("urn:m", ""), turtle("urn:sdgate:anonymous:1", `[:owner :c] .`)
	picture.MediaType = "image/png"
	meters, noOwner := Settings{Types: urns("Meter")}, Settings{Omit: urns("owner")}

	for i, c := range []struct {
		view Settings
		f    *fragment.Fragment
		want string
	}{
		{meters, topics(typed, role("m")), "whole"},
		{meters, old, "whole"},
		{Settings{Prefixes: urns("m")}, topics("", ""), "whole"},
		{meters, topics("", ""), "absent"},
		{meters, topics("", `<topic id="o">`+typed+`</topic>`), "absent"},
		{Settings{Prefixes: urns("x"), Omit: urns("owner")}, topics(typed, ""), "absent"},
		{noOwner, topics(typed, ""), "apply only to RDF"},
		{meters, topics(typed, `<topic id="c"><name><value>SECRET</value></name></topic>`), "not in the view"},
		{meters, topics(typed, owned+`<topic id="c"><subjectIdentifier href="urn:c"/></topic>`), "whole"},
		{meters, topics(typed, owned+`<topic id="c"><subjectIdentifier href="urn:c"/><subjectIdentifier href="mailto:SECRET"/></topic>`), "not in the view"},
		{meters, topics(typed, role("c")), "plays no role"},
		{meters, topics(typed, `<mergeMap href="urn:other"/>`), "mergeMap"},
		{noOwner, picture, "neither RDF nor a topic map"},
		{Settings{Prefixes: urns("x")}, picture, "absent"},
		{Settings{}, group, "whole"},
		{meters, group, "absent"},
		{noOwner, group, "a hash of all that it says"},
	} {
		got := "absent"
		if shown, err := (filter{&c.view, func(string) {}}).apply(c.f); err != nil && shown == nil {
			got = err.Error()
		} else if shown != nil && string(shown.Body) == string(c.f.Body) {
			got = "whole"
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("case %d gives %q, want %q", i, got, c.want)
		}
	}
}
