package sdshare

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sdgate/sdgate/fragment"
	"github.com/sdgate/sdgate/internal/strictxml"
)

// extract takes the XML out of a pushed feed's one entry, as a receiving gateway does.
func extract(t testing.TB, pushed []byte) (body []byte) {
	t.Helper()
	entries, err := ReadPush(bytes.NewReader(pushed), "http://gateway.example/push/c", strictxml.Options{MaxDepth: 1000})
	if err != nil || len(entries) != 1 {
		t.Fatalf("%q: %d entries, %v", pushed, len(entries), err)
	}
	return entries[0].Body
}

// meaning lists, by encoding/xml alone, the tokens of the elements at a depth.
func meaning(t *testing.T, document []byte, depth int) (tokens []string) {
	t.Helper()
	dec := xml.NewDecoder(bytes.NewReader(document))
	dec.Entity = map[string]string{"e": "ø&"}
	text := ""
	for open := 0; ; {
		token, err := dec.Token()
		if errors.Is(err, io.EOF) {
			return tokens
		} else if err != nil {
			t.Fatalf("%q: %v", document, err)
		}
		if _, ok := token.(xml.StartElement); ok {
			open++
		}
		if data, ok := token.(xml.CharData); ok && open >= depth {
			text += string(data)
		} else if open >= depth {
			tokens, text = append(tokens, text, describe(token)), ""
		}
		if _, ok := token.(xml.EndElement); ok {
			open--
		}
	}
}

func describe(token xml.Token) string {
	start, ok := token.(xml.StartElement)
	if !ok {
		return fmt.Sprintf("%T %[1]q", token)
	}
	text := fmt.Sprintf("%q", start.Name)
	for _, a := range start.Attr {
		if a.Name.Space != "xmlns" && a.Name.Local != "xmlns" {
			text += fmt.Sprintf(" %q", a)
		}
	}
	return text
}

// author writes random XML, with names and namespaces that clash with a feed's.
type author struct{ *rand.Rand }

func (a author) pick(choices ...string) string { return choices[a.IntN(len(choices))] }

func (a author) text(also ...string) (text string) {
	for range a.IntN(4) {
		text += a.pick(append(also, "x", " ", "日本", "😀", "\u0085\u2028", "\uFFFD", "'", "&quot;", "&lt;", "&amp;amp;", "]]&gt;", "&#13;", "&#xA;", "&#9;", "&e;")...)
	}
	return text
}

func (a author) element(depth int) string {
	space := func() string { return a.pick("urn:a", "urn:b?x&amp;y", atomNamespace, oldNamespace) }
	name := a.pick("", "p:", "sdshare:") + a.pick("a", "entry", "content", "blå")
	tag := name + a.pick("", "", ` xmlns=""`, ` xmlns="`+space()+`"`)
	for _, prefix := range []string{"p", "sdshare"} {
		if depth == 0 || a.IntN(4) == 0 {
			tag += fmt.Sprintf("\n xmlns:%s='%s'", prefix, space())
		}
	}
	for _, attr := range []string{"a", "p:b", "sdshare:c", "xml:lang", "href"} {
		if a.IntN(3) == 0 {
			tag += fmt.Sprintf(` %s="%s"`, attr, a.text())
		}
	}
	content := ""
	for range a.IntN(5 - depth) {
		content += a.text("\r\n", "\r", "\t", "<![CDATA[]]>", "<![CDATA[<&e;\r\n]]]>", "<!-- <&e; -->", "<?go a='<'?>") + a.pick("", a.element(depth+1))
	}
	if content == "" && a.IntN(2) == 0 {
		return "<" + tag + "/>"
	}
	return "<" + tag + ">" + content + "</" + name + " >"
}

func TestInliningAndExtractingGivesTheSameXML(t *testing.T) {
	for seed := range uint64(500) {
		a := author{rand.New(rand.NewPCG(seed, 0))}
		original := a.pick("", `<?xml version="1.0"?>`) + `<!DOCTYPE a [<!ENTITY e "&#248;&amp;">]>` + a.element(0) + a.pick("", "\n<!-- end -->")
		f := readFragment(t, document("application/xml", original))
		want := meaning(t, []byte(original), 1)
		if diff := cmp.Diff(want, meaning(t, push(f), 4)); diff != "" {
			t.Fatalf("seed %d: inlining changed %q\n%s", seed, original, diff)
		}
		if diff := cmp.Diff(want, meaning(t, extract(t, push(f)), 1)); diff != "" {
			t.Fatalf("seed %d: extracting changed %q\n%s", seed, original, diff)
		}
		checkSecondTrip(t, f)
	}
}

// checkSecondTrip checks that a fragment passes through another gateway unchanged.
func checkSecondTrip(t *testing.T, f *fragment.Fragment) {
	t.Helper()
	body := f.Body
	if SyntaxOf(f.MediaType).IsXML() {
		body = extract(t, push(f))
	} else if got := receive(t, f).Entry.Content; strings.HasPrefix(f.MediaType, "text/") && got != string(body) {
		t.Fatalf("%q arrived as %q", body, got)
	}
	again := readFragment(t, document(f.MediaType, string(body)))
	if !bytes.Equal(again.Body, f.Body) || again.Digest != f.Digest || again.Deleted != f.Deleted {
		t.Fatalf("a second trip changed\n%q, digest %s, to\n%q, digest %s", f.Body, f.Digest, again.Body, again.Digest)
	}
}

func FuzzInline(f *testing.F) {
	types := []string{"application/xml", RDFXMLType, XTMType, "text/plain", "text/turtle"}
	for i, body := range []string{
		`<!DOCTYPE a [<!ENTITY e "&#248;">]>` + author{rand.New(rand.NewPCG(1, 0))}.element(0),
		rdfXML(description + `<p:T rdf:ID="a" xml:lang="en"><p:x rdf:parseType="Literal"><b>&#13;</b></p:x></p:T>`),
		topicMap(namedTopic + `<association><role><topicRef href="#t"/></role></association>`),
		triple + "_:a <urn:b> \"\x01\"@en . # c\r\n",
		`@prefix : <#> . <> :a (1 [:b """c"""]) .`,
	} {
		f.Add(uint8(i), body)
	}
	f.Fuzz(func(t *testing.T, kind uint8, body string) {
		if inlined, err := document(types[int(kind)%len(types)], body).Fragment(); err == nil {
			checkSecondTrip(t, inlined)
		}
	})
}
