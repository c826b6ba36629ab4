package xtm

import (
	"math"
	"strings"
	"testing"
)

// terse writes XTM 2.1 with ~ for the prefix.
func terse(document []byte) string {
	_, inside, _ := strings.Cut(strings.TrimSuffix(string(document), "</topicMap>"), ">")
	return strings.NewReplacer(prefix, "~", core1, "core:", `"`, "'", "\n", "").Replace(inside)
}

func TestUpgradeKeepsTheMeaning(t *testing.T) {
	for _, c := range []struct{ name, document, want string }{
		{
			"identifiers and types",
			v1(`<topic id="a"><instanceOf>{t}</instanceOf><instanceOf><subjectIndicatorRef xlink:href="urn:u"/></instanceOf><subjectIdentity>` +
				`<resourceRef xlink:href="urn:l"/><subjectIndicatorRef xlink:href="urn:s"/>{b}</subjectIdentity></topic>`),
			`<topic><subjectLocator href='urn:l'/><subjectIdentifier href='urn:s'/><itemIdentity href='~#b'/><itemIdentity href='~#a'/>` +
				`<instanceOf><topicRef href='~#t'/><subjectIdentifierRef href='urn:u'/></instanceOf></topic>`,
		},
		{
			"names, with nested variants",
			v1(`<topic id="a"><baseName><scope>{s}</scope><baseNameString> A &amp; B</baseNameString><variant><parameters>{p}</parameters>` +
				`<variant><parameters>{q}</parameters><variantName><resourceData>v</resourceData></variantName></variant></variant></baseName></topic>`),
			`<topic><itemIdentity href='~#a'/><name><scope><topicRef href='~#s'/></scope><value> A &amp; B</value>` +
				`<variant><scope><topicRef href='~#p'/><topicRef href='~#q'/></scope><resourceData>v</resourceData></variant></name></topic>`,
		},
		{
			"a reified occurrence with no type",
			v1(`<topic id="a"><occurrence id="o"><resourceRef xlink:href="#page"/></occurrence></topic>` +
				`<topic id="r"><subjectIdentity><subjectIndicatorRef xlink:href="#o"/></subjectIdentity></topic>`),
			`<topic><itemIdentity href='~#a'/><occurrence><reifier><subjectIdentifierRef href='~#o'/></reifier><itemIdentity href='~#o'/>` +
				`<type><subjectIdentifierRef href='core:occurrence'/></type><resourceRef href='~#page'/></occurrence></topic>` +
				`<topic><subjectIdentifier href='~#o'/><itemIdentity href='~#r'/></topic>`,
		},
		{
			"a member with two players",
			v1(`<association><instanceOf>{t}</instanceOf><member id="m"><roleSpec>{r}</roleSpec>{a}<resourceRef xlink:href="urn:l"/></member></association>`),
			`<association><type><topicRef href='~#t'/></type><role><itemIdentity href='~#m'/><type><topicRef href='~#r'/></type><topicRef href='~#a'/></role>` +
				`<role><type><topicRef href='~#r'/></type><subjectLocatorRef href='urn:l'/></role></association>`,
		},
		{
			"XTM 2.0 under its own base",
			`<x:topicMap xmlns:x="` + namespace2 + `" version="2.0" xml:base="http://b/m" reifier="#m"><x:association reifier="#r"><x:itemIdentity href="i"/>` +
				`<x:type><x:topicRef href="#t"/></x:type><x:role><x:itemIdentity href="#j"/><x:type><x:topicRef href="#t"/></x:type><x:topicRef href="#a"/></x:role></x:association></x:topicMap>`,
			`<association><reifier><topicRef href='http://b/m#r'/></reifier><itemIdentity href='http://b/i'/><type><topicRef href='http://b/m#t'/></type>` +
				`<role><itemIdentity href='http://b/m#j'/><type><topicRef href='http://b/m#t'/></type><topicRef href='http://b/m#a'/></role></association>`,
		},
		{
			"markup and links in values",
			`<x:topicMap xmlns:x="` + namespace2 + `" version="2.0"><x:topic id="a" xmlns:h="urn:h"><x:occurrence><x:resourceData datatype="urn:any"><h:a href="#x"><b/></h:a></x:resourceData></x:occurrence>` +
				`<x:occurrence><x:resourceData datatype="` + anyURI + `">#y</x:resourceData></x:occurrence></x:topic></x:topicMap>`,
			`<topic><itemIdentity href='~#a'/><occurrence><type><subjectIdentifierRef href='core:occurrence'/></type><resourceData datatype='urn:any'>` +
				`<h:a xmlns:h='urn:h' xmlns:x='` + namespace2 + `' xmlns='' href='#x'><b/></h:a></resourceData></occurrence>` +
				`<occurrence><type><subjectIdentifierRef href='core:occurrence'/></type><resourceRef href='~#y'/></occurrence></topic>`,
		},
	} {
		upgraded, err := Upgrade([]byte(c.document), prefix)
		if err != nil || terse(upgraded) != c.want {
			t.Fatalf("%s (%v):\n got %s\nwant %s", c.name, err, terse(upgraded), c.want)
		}
		if again, err := Upgrade(upgraded, "urn:elsewhere"); err != nil || mustRead(t, string(again)).Digest() != mustRead(t, string(upgraded)).Digest() {
			t.Errorf("%s depends on its base (%v): %s", c.name, err, again)
		}
	}
}

func whole(t *testing.T, documents ...string) string {
	t.Helper()
	var out strings.Builder
	st, err := stored(t, math.MaxInt, documents...)
	if err == nil {
		err = st.WriteMap(&out)
	}
	if err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestAWholeMapHasEachTopicAndAssociationOnce(t *testing.T) {
	const (
		a, b = `<subjectIdentifier href="urn:a"/>`, `<subjectIdentifier href="urn:b"/>`
		link = `<association><type>{t}</type><role><type>{t}</type>{a}</role><role><type>{t}</type>{b}</role></association>`
	)
	got := whole(t,
		v21(`<topic id="a">`+a+`<name><value>A</value></name></topic><topic id="b">`+b+`</topic>`+link),
		v21(`<topic>`+b+`<name><value>B</value></name></topic><topic>`+a+`</topic>`+strings.ReplaceAll(link, "{a}", `<subjectIdentifierRef href="urn:a"/>`)),
	)
	for part, want := range map[string]int{"</topic>": 2, "<name>": 2, "<association>": 1, a: 1, b: 1} {
		if strings.Count(got, part) != want {
			t.Errorf("want %d of %s in %s", want, part, got)
		}
	}
}

func TestAWholeMapKeepsEachElementInItsNamespace(t *testing.T) {
	got := whole(t,
		v2(`<topic id="first"/>`),
		`<x:topicMap xmlns:x="`+namespace2+`" xmlns="" version="2.0"><x:topic id="a"/></x:topicMap>`,
		v2(`<topic id="a"><name><value>A</value></name></topic>`),
	)
	if _, found, bare := mustRead(t, got).Match(mustRead(t, v2(`<topic id="a"/>`)).topics[0].ids); !found || bare {
		t.Errorf("the name is lost: %s", got)
	}
}
