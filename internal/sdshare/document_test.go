package sdshare

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/sdgate/sdgate/fragment"
	"github.com/sdgate/sdgate/internal/corpus"
	"github.com/sdgate/sdgate/internal/rdf"
)

const (
	resourceIRI = "http://e.example/1"
	triple      = `<http://e.example/1> <urn:p:name> "x" .` + "\n"
	description = `<rdf:Description rdf:about="http://e.example/1"><p:name>x</p:name></rdf:Description>`
	identity    = `<subjectIdentifier href="http://e.example/1"/>`
	namedTopic  = `<topic id="t">` + identity + `<name><value>x</value></name></topic>`
	loginPage   = "<!DOCTYPE html>\n<html><body>Log in</body></html>"
)

func rdfXML(content string) string {
	return `<rdf:RDF xmlns:rdf="` + rdf.Namespace + `" xmlns:p="urn:p:">` + content + `</rdf:RDF>`
}

func topicMap(content string) string {
	return `<topicMap xmlns="http://www.topicmaps.org/xtm/" version="2.0">` + content + `</topicMap>`
}

func document(mediaType, body string) Document {
	return Document{
		Identifiers: []fragment.Identifier{identifier(fragment.SubjectIdentifier, resourceIRI)},
		MediaType:   mediaType,
		Prefix:      "http://p.example/",
		Address:     "http://source.example/data/1?key=secret",
		Body:        []byte(body),
	}
}

func readFragment(t testing.TB, d Document) *fragment.Fragment {
	t.Helper()
	f, err := d.Fragment()
	if err != nil {
		t.Fatalf("%.200q: %v", d.Body, err)
	}
	return f
}

func TestOnlyAValidEmptyDocumentIsADeletion(t *testing.T) {
	const live, gone, bare, refused = "live", "a deletion", "a deletion if present", "refused"
	everywhere := []string{loginPage, "\uFEFF\n<HTML\nlang=en>", "<!-- gateway -->\n<html>", strings.Repeat("\n", 200) + loginPage}
	notXML := []string{"", " \n", "\uFEFF", `<?xml version="1.0"?>`, "<!-- nothing -->", "Internal error", `{"error": 1}`}
	for mediaType, outcomes := range map[string]map[string][]string{
		RDFXMLType: {
			live: {rdfXML(description), rdfXML(`<p:Thing rdf:about="urn:other"/>`), `<p:Thing xmlns:p="urn:p:" xmlns:r="` + rdf.Namespace + `" r:about="urn:a"/>`},
			gone: {rdfXML(""), "\uFEFF" + rdfXML("\n<!-- gone -->\n"), rdfXML(`<rdf:Description rdf:about="urn:a"/>`)},
			refused: append([]string{
				rdfXML("Database is down"), rdfXML("<error/>"), rdfXML("") + "Fatal error", rdfXML("") + rdfXML(description), topicMap(""),
				"<RDF/>", `<error xmlns="urn:e"/>`, `<rdf:Description xmlns:rdf="` + rdf.Namespace + `"/>`,
			}, notXML...),
		},
		XTMType: {
			live: {
				topicMap(namedTopic),
				topicMap(`<topic id="t">` + identity + `<occurrence><resourceData>x</resourceData></occurrence></topic>`),
				topicMap(`<topic id="t">` + identity + `</topic><association><role><topicRef href="#t"/></role></association>`),
			},
			gone: {topicMap(""), topicMap(`<itemIdentity href="urn:map"/>`), `<topicMap xmlns="http://www.topicmaps.org/xtm/1.0/"/>`},
			bare: {topicMap(`<topic id="t">` + identity + `</topic>`), topicMap(`<topic id="t">` + identity + `<instanceOf><topicRef href="#u"/></instanceOf></topic><topic id="u"/>`)},
			refused: append([]string{
				topicMap("Database is down"), topicMap("<error/>"), topicMap(`<topic id="other"/>`), topicMap(`<mergeMap href="more.xtm"/>`),
				topicMap(`<topic id="t">` + identity + `Database is down</topic>`), topicMap(`<topic id="t">` + identity + `<error/></topic>`),
				topicMap("") + "Fatal error", "<topicMap/>", `<topicMap xmlns="http://www.topicmaps.org/xtm/" version="3"/>`, rdfXML(""),
			}, notXML...),
		},
		"application/xml": {live: {"<a/>", "<RDF/>", rdfXML(description)}, gone: {rdfXML(""), topicMap("")}, refused: notXML},
		"text/plain": {
			live:    {triple, "\uFEFF" + triple},
			gone:    {"", "\r\n", "\uFEFF", "# gone"},
			refused: {"Not found", triple[:len(triple)-3], triple + "<", "<a> <b> <c> .", rdfXML(""), "\x00", "# \xff"},
		},
		"text/turtle":      {live: {triple, "<a> a <b> ."}, gone: {"", "@prefix p: <urn:p:> ."}, refused: {"Not found", "@prefix p: <urn:p:>", "<a> a", "{}"}},
		"text/csv":         {live: {"a,b", "\n"}, gone: {""}, refused: {"a\x01", "bl\xe5"}},
		"application/json": {live: {"{}", "null", "\uFEFF[]"}, gone: {""}, refused: {" ", `{"a":`, "Not found"}},
		"image/png":        {live: {"\x89PNG\x00", " "}, gone: {""}},
	} {
		outcomes[refused] = slices.Concat(outcomes[refused], everywhere)
		for want, bodies := range outcomes {
			for _, body := range bodies {
				f, err := document(mediaType, body).Fragment()
				got := live
				switch {
				case err != nil:
					got = refused
				case f.Deleted && f.IfPresent:
					got = bare
				case f.Deleted:
					got = gone
				}
				if got != want {
					t.Errorf("%s: %q is %s (%v), want %s", mediaType, body, got, err, want)
				}
			}
		}
	}
}

func TestXMLCutAnywhereIsRefused(t *testing.T) {
	for mediaType, body := range map[string]string{RDFXMLType: rdfXML(description), XTMType: topicMap(namedTopic), "text/xml": "<a><b/>c</a>"} {
		for end := range len(body) {
			if _, err := document(mediaType, body[:end]).Fragment(); err == nil {
				t.Errorf("accepted %s", body[:end])
			}
		}
	}
}

func TestARefusalNamesItsCause(t *testing.T) {
	anonymous := document(XTMType, topicMap(namedTopic))
	anonymous.Identifiers = nil
	long := strings.Repeat("x", 100_000)
	for cause, d := range map[string]Document{
		"not valid as application/rdf+xml: it is an HTML page": document(RDFXMLType, loginPage),
		"entry's identifier " + resourceIRI:                    document(XTMType, topicMap(`<topic id="other"/>`)),
		"no identifier":                                        anonymous,
		"entity expansion is over the limit":                   document("text/xml", entityBomb()+"<a>&e9;</a>"),
		"limit of 256":                                         document("text/xml", strings.Repeat("<a>", 257)+strings.Repeat("</a>", 257)),
		"IRIs expand":                                          document("text/turtle", "@prefix : <urn:"+long+"> . "+strings.Repeat(":a :b :c . ", 100)),
		"identifiers expand":                                   document(XTMType, `<topicMap xmlns="http://www.topicmaps.org/xtm/1.0/" xml:base="urn:`+long+`">`+strings.Repeat(`<topic id="a"/>`, 1000)+`</topicMap>`),
		`unknown character encoding "klingon"`:                 document("text/csv; charset=klingon", "a"),
		`unknown character encoding "iso-2022-kr"`:             document("text/csv; charset=iso-2022-kr", "a"),
		`"" is not a media type`:                               document("", ""),
		`"multipart/mixed" is not a media type`:                document("multipart/mixed", "a"),
	} {
		_, err := d.Fragment()
		wantError(t, err, cause)
	}
}

func utf16(order unicode.Endianness, text string) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func TestInliningKeepsTheMeaning(t *testing.T) {
	const berry = `<a xmlns="">blåbær</a>`
	for name, c := range map[string]struct{ mediaType, body, want string }{
		"a byte order mark":       {"text/xml", "\uFEFF<a>blåbær</a>", berry},
		"UTF-16LE":                {"text/xml", utf16(unicode.LittleEndian, `<?xml version="1.0" encoding="UTF-16"?><a>blåbær</a>`), berry},
		"UTF-16BE":                {"text/xml", utf16(unicode.BigEndian, "<a>blåbær</a>"), berry},
		"UTF-8 declared UTF-16":   {"text/xml", `<?xml version="1.0" encoding="utf-16"?><a>blåbær</a>`, berry},
		"a declared encoding":     {"text/xml", "<?xml version='1.0' encoding='ISO-8859-1'?><a>bl\xe5b\xe6r</a>", berry},
		"a spaced declaration":    {"text/xml", "<?xml version = '1.0' encoding = 'ISO-8859-1' ?><a>bl\xe5b\xe6r</a>", berry},
		"charset over declared":   {"text/xml; charset=latin1", "<?xml version='1.0' encoding='utf-8'?><a>bl\xe5b\xe6r</a>", berry},
		"mark over charset":       {"text/xml; charset=latin1", "\uFEFF<a>blåbær</a>", berry},
		"entities":                {"text/xml", `<!DOCTYPE a [<!ENTITY b "b&#230;r"><!ENTITY all 'blå&b;'>]><a>&all;</a>`, berry},
		"an entity as namespace":  {"text/xml", `<!DOCTYPE a [<!ENTITY n "urn:n">]><a xmlns="&n;">x</a>`, `<a xmlns="urn:n">x</a>`},
		"CDATA":                   {"text/xml", "<a><![CDATA[<b>&amp;]]]]><![CDATA[>]]></a>", `<a xmlns="">&lt;b&gt;&amp;amp;]]&gt;</a>`},
		"no default namespace":    {"text/xml", `<p:a xmlns:p="urn:p"><title/></p:a>`, `<p:a xmlns:p="urn:p" xmlns=""><title/></p:a>`},
		"carriage returns":        {"text/xml", "<a b='1&#13;2\r\n3'>1&#13;2\r\n3\r4</a>", "<a xmlns=\"\" b=\"1&#xD;2 3\">1&#xD;2\n3\n4</a>"},
		"what is outside":         {"text/xml", `<?xml version="1.0"?><!--a--><a><!--b--><?c d?></a><?e?>`, `<a xmlns=""><!--b--><?c d?></a>`},
		"a wrapped identifier":    {XTMType, topicMap(strings.Replace(namedTopic, "example/", "example/\n    ", 1)), topicMap(namedTopic)},
		"text in Latin-1":         {"text/csv; charset=ISO-8859-1", "bl\xe5\r\n", "blå\r\n"},
		"text in UTF-16":          {"text/plain", utf16(unicode.LittleEndian, triple), triple},
		"controls in a literal":   {"text/plain", "<urn:a> <urn:b> \"\x01\" .", `<urn:a> <urn:b> "\u0001" .`},
		"bytes of no known sense": {"image/png", "\uFEFF\xff\r\n", "\uFEFF\xff\r\n"},
	} {
		t.Run(name, func(t *testing.T) {
			f := readFragment(t, document(c.mediaType, c.body))
			if string(f.Body) != c.want || strings.Contains(f.MediaType, "charset") {
				t.Errorf("got %q as %s, want %q", f.Body, f.MediaType, c.want)
			}
		})
	}
}

func TestRelativeIRIsKeepTheirTargets(t *testing.T) {
	about := func(base, ref string) string {
		return strings.Replace(rdfXML(strings.Replace(description, resourceIRI, ref, 1)), ">", " "+base+">", 1)
	}
	for _, c := range []struct{ mediaType, body, subject string }{
		{RDFXMLType, about("", "2"), "http://source.example/data/2"},
		{RDFXMLType, about("", "#me"), "http://source.example/data/1?key=secret#me"},
		{RDFXMLType, about(`xml:base="../other/"`, "2"), "http://source.example/other/2"},
		{RDFXMLType, about(`xml:base="http://b.example/x"`, ""), "http://b.example/x"},
		{RDFXMLType, rdfXML(`<p:T xml:base="sub/x" rdf:ID="me"/>`), "http://source.example/data/sub/x#me"},
		{"text/turtle", `<../2> a <urn:T> .`, "http://source.example/2"},
		{"text/turtle", `<> a <urn:T> .`, "http://source.example/data/1?key=secret"},
		{"text/turtle", `@base <sub/> . @prefix : <x#> . :me a <urn:T> .`, "http://source.example/data/sub/x#me"},
	} {
		d := document(c.mediaType, c.body)
		d.Address = strings.Replace(d.Address, "//", "//user:password@", 1)
		body := string(readFragment(t, d).Body)
		var subject string
		p := rdf.Parser{Base: "http://subscriber.example/push", Emit: func(s rdf.Statement) error { subject = s.Subject.Value; return nil }}
		if err := ReadRDF(&p, SyntaxOf(c.mediaType), strings.NewReader(body)); err != nil || subject != c.subject {
			t.Errorf("%s is about %q (%v), want %q", body, subject, err, c.subject)
		}
		if strings.Contains(body, "password") || strings.Contains(body, "secret") && !strings.Contains(c.subject, "secret") {
			t.Errorf("%s gives away more of its address than it needs", body)
		}
	}
}

func TestATopicsIdentifiersAreTheEntrysInTheTopicsKinds(t *testing.T) {
	d := document("application/xml", topicMap(`<topic id="t"><itemIdentity href="urn:item"/><subjectLocator href="urn:page"/>`+identity+`<name><value>x</value></name></topic>`))
	d.Identifiers = []fragment.Identifier{identifier(fragment.Resource, resourceIRI), identifier(fragment.SubjectIdentifier, "http://p.example/#t"), identifier(fragment.SubjectLocator, "urn:page"), identifier(fragment.SubjectIdentifier, "urn:former")}
	want := slices.Clone(d.Identifiers)
	want[0].Kind, want[1].Kind = fragment.SubjectIdentifier, fragment.ItemIdentifier
	f := readFragment(t, d)
	if diff := cmp.Diff(want, f.Identifiers); diff != "" || f.MediaType != XTMVersionType("2.0") {
		t.Errorf("type %s, identifiers %s", f.MediaType, diff)
	}
}

func TestDigestsFollowTheMeaning(t *testing.T) {
	digest := func(mediaType, body string) fragment.Key { return readFragment(t, document(mediaType, body)).Digest }
	if digest(RDFXMLType, rdfXML(description)) != digest("text/plain", triple) {
		t.Error("one statement has another digest in another syntax")
	}
	for mediaType, body := range map[string]string{RDFXMLType: rdfXML(description), XTMType: topicMap(namedTopic), "text/xml": "<a>x</a>", "text/csv": ">x<", "image/png": ">x<"} {
		if digest(mediaType, body) == digest(mediaType, strings.Replace(body, ">x<", ">x <", 1)) {
			t.Errorf("a changed value in %s has the same digest", mediaType)
		}
	}
}

func TestRealServersFragmentsAreRead(t *testing.T) {
	for _, c := range []struct {
		name, mediaType, holds string
		deleted                bool
	}{
		{"ontopia-2011/05-fragment.xtm", XTMType, "Blåbær &amp; 日本", false},
		{"ontopia-2011/07-fragment.xtm", XTMType, `<subjectIndicatorRef xlink:href="http://e.example/1"/>`, true},
		{"python-2012/05-fragment.rdf", RDFXMLType, "<pre0:zip-code>0403</pre0:zip-code>", false},
	} {
		f := readFragment(t, document(c.mediaType, string(corpus.Read(t, "recorded/"+c.name))))
		if f.Deleted != c.deleted || !strings.Contains(string(f.Body), c.holds) {
			t.Errorf("%s gave %s, deleted: %t", c.name, f.Body, f.Deleted)
		}
	}
}
