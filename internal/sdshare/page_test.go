package sdshare

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/sdgate/sdgate/fragment"
	"github.com/sdgate/sdgate/internal/corpus"
	"github.com/sdgate/sdgate/internal/iri"
	"github.com/sdgate/sdgate/internal/strictxml"
)

const feedAddress = "http://source.example/feeds/changes?since=then"

func feed(content string) string {
	return `<feed xmlns="http://www.w3.org/2005/Atom" xmlns:old="http://www.egovpt.org/sdshare" xmlns:new="http://www.sdshare.org/2012/core/">` + content + `</feed>`
}

func readPage(document string) (*Page, error) {
	return ReadPage(strings.NewReader(document), feedAddress, strictxml.Options{})
}

func mustReadPage(t *testing.T, document string) *Page {
	t.Helper()
	page, err := readPage(document)
	if err != nil {
		t.Fatal(err)
	}
	return page
}

func readEntry(t *testing.T, content string) Entry {
	t.Helper()
	page := mustReadPage(t, feed("<entry>"+content+"</entry>"))
	if len(page.Entries) != 1 {
		t.Fatalf("read %d entries, want 1", len(page.Entries))
	}
	return page.Entries[0]
}

func identifier(kind fragment.Kind, iri string) fragment.Identifier {
	return fragment.Identifier{Kind: kind, IRI: iri}
}

func wantError(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("got the error %v, want one that says %q", err, cause)
	}
}

// outline lists what a client takes from a page, with links relative to the host.
func outline(page *Page) (lines []string) {
	if page.Prefix != "" {
		lines = append(lines, "prefix "+page.Prefix)
	}
	if page.Next != "" {
		lines = append(lines, "next "+page.Next)
	}
	for _, e := range page.Entries {
		line := e.Updated.UTC().Format(time.RFC3339Nano)
		for _, id := range e.Identifiers {
			line += fmt.Sprintf(" %s=%s", id.Kind, id.IRI)
		}
		link, _ := e.DataLink(FragmentLink, nil)
		for _, rel := range []Rel{CollectionFeed, FragmentsFeed, SnapshotsFeed, SnapshotLink} {
			if l, ok := e.Link(rel); ok {
				link = l
			}
		}
		lines = append(lines, fmt.Sprintf("%s %s %s", line, link.Rel, strings.TrimPrefix(link.URL, "http://source.example")))
	}
	return lines
}

func TestRealServersFeedsAreRead(t *testing.T) {
	const (
		beer     = "prefix file:/Users/larsga/data/topicmaps/beer.xtm"
		topic    = " si=http://example.org/8 alternate /feeds/fragment.jsp?topicmap=beer.xtm&topic=4518&syntax=xtm"
		ontopia  = " alternate /feeds/fragment.jsp?topicmap=b.xtm&topic="
		customer = "http://example.org/data/customer/"
	)
	for name, want := range map[string][]string{
		"recorded/ontopia-2011/01-collection.atom": {
			"2026-12-25T16:41:17Z fragmentsfeed /feeds/changes.jsp?topicmap=b.xtm",
			"2026-12-25T16:41:17Z snapshotsfeed /feeds/snapshots.jsp?topicmap=b.xtm",
		},
		"recorded/ontopia-2011/02-changes.atom": {
			"prefix http://b.example/",
			"2026-12-25T16:41:16Z" + ontopia + "1739&syntax=xtm",
			"2026-12-25T16:41:16Z si=http://e.example/1" + ontopia + "1738&syntax=xtm",
			"2026-12-25T16:41:16Z" + ontopia + "1742&syntax=xtm",
			"2026-12-25T16:41:17Z si=http://e.example/2" + ontopia + "1741&syntax=xtm",
		},
		"recorded/ontopia-2011/03-snapshots.atom": {
			"prefix http://b.example/",
			"2026-12-25T16:41:18Z alternate /feeds/snapshot.jsp?topicmap=b.xtm&syntax=xtm",
		},
		"recorded/python-2012/01-overview.atom": {"2026-12-25T16:41:16Z collectionfeed /feeds/collection/customers"},
		"recorded/python-2012/02-collection.atom": {
			"2026-12-25T16:41:16Z fragmentsfeed /fragments/customers",
			"2026-12-25T16:41:16Z snapshotsfeed /snapshots/customers",
		},
		"recorded/python-2012/03-fragments.atom": {
			"2012-07-09T20:08:23Z resource=" + customer + "1 fragment /fragment/customers/" + customer + "1",
			"2012-07-11T13:17:37Z resource=" + customer + "2 fragment /fragment/customers/" + customer + "2",
			"2012-07-11T13:17:59Z resource=" + customer + "3 fragment /fragment/customers/" + customer + "3",
		},
		"recorded/python-2012/04-snapshots.atom": {"2026-12-25T16:41:16Z snapshot /snapshot/customers"},
		"feeds/collection-simple.xml": {
			"2011-09-21T10:33:41.654Z fragmentsfeed /feeds/fragment-1.xml",
			"2011-09-21T10:33:41.654Z snapshotsfeed /feeds/snapshot-1.xml",
		},
		"feeds/collection-paged.xml": {
			"2011-09-21T10:33:41.654Z fragmentsfeed /feeds/fragment-paged.xml",
			"2011-09-21T10:33:41.654Z snapshotsfeed http://localhost:8080/duke-sdshare/duke/snapshots?collectionId=duplicates",
		},
		"feeds/fragment-1.xml":       {beer, "2011-01-12T19:21:41Z" + topic},
		"feeds/fragment-empty.xml":   {beer},
		"feeds/fragment-empty-2.xml": {beer},
		"feeds/fragment-paged.xml":   {beer, "next http://source.example/feeds/fragment-paged-2.xml", "2011-01-12T19:21:41Z" + topic},
		"feeds/fragment-precise.xml": {beer, "2011-01-12T19:21:41.235Z" + topic},
		"feeds/snapshot-1.xml":       {"prefix http://psi.hafslund.no/sesam/duke/data", "2011-09-21T12:37:42.065Z alternate /feeds/some-snapshot.rdf"},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(want, outline(mustReadPage(t, string(corpus.Read(t, name))))); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestIdentifiersAreKnownByNamespace(t *testing.T) {
	si, resource := identifier(fragment.SubjectIdentifier, "urn:a"), identifier(fragment.Resource, "urn:a")
	for content, want := range map[string][]fragment.Identifier{
		`<old:TopicSI>urn:a</old:TopicSI>`:                                    {si},
		`<TopicSI xmlns="http://www.egovpt.org/sdshare/">urn:a</TopicSI>`:     {si},
		`<new:resource>urn:a</new:resource>`:                                  {resource},
		`<new:ResourceUri>urn:a</new:ResourceUri>`:                            {resource},
		`<resource xmlns="http://www.sdshare.org/2012/core">urn:a</resource>`: {resource},
		"<old:TopicSI>\n  urn:\r\n  a </old:TopicSI>":                         {si},
		`<old:TopicSI><![CDATA[urn:]]><!-- x -->&#97;</old:TopicSI>`:          {si},
		`<new:resource>urn:a</new:resource><old:TopicSI>urn:a</old:TopicSI>`:  {si},
		`<old:TopicSI>urn:a</old:TopicSI><old:TopicSI>urn:a</old:TopicSI>`:    {si},
		`<old:TopicSL>urn:a</old:TopicSL><old:TopicII>urn:b</old:TopicII>`:    {identifier(fragment.SubjectLocator, "urn:a"), identifier(fragment.ItemIdentifier, "urn:b")},
		`<old:TopicSI xmlns:old="urn:other">urn:a</old:TopicSI>`:              nil,
		`<old:TopicSI> </old:TopicSI>`:                                        nil,
		`<source><old:TopicSI>urn:a</old:TopicSI></source>`:                   nil,
	} {
		if diff := cmp.Diff(want, readEntry(t, content).Identifiers); diff != "" {
			t.Errorf("%s\n%s", content, diff)
		}
	}
}

func TestLinksAreMadeAbsolute(t *testing.T) {
	page := mustReadPage(t, `<a:feed xmlns:a="http://www.w3.org/2005/Atom" xml:base="/v1/">
		<a:link rel="http://www.iana.org/assignments/relation/next" href="changes?page=2&amp;copy=1"/>
		<a:entry xml:base="data/">
			<a:link href="one" type=" text/plain "/>
			<a:link href=" f/http://e.example//%2Fø?a=%2F&amp;lt;b c " rel="http://www.sdshare.org/2012/core/fragment"/>
			<a:link href="two" xml:base="../other/" rel="http://www.egovpt.org/sdshare/fragmentsfeed"/>
			<a:link href="//mirror.example/three" rel="http://other.example/fragment"/>
			<a:link rel="alternate"/>
			<a:source><a:link href="elsewhere"/></a:source>
		</a:entry>
		<a:entry><a:link href="four"/><a:link rel="next" href="not-a-page"/></a:entry>
	</a:feed>`)
	want := &Page{Next: "http://source.example/v1/changes?page=2&copy=1", Entries: []Entry{
		{Links: []Link{
			{Alternate, "text/plain", "http://source.example/v1/data/one"},
			{FragmentLink, "", "http://source.example/v1/data/f/http://e.example//%2F%C3%B8?a=%2F&lt;b%20c"},
			{FragmentsFeed, "", "http://source.example/v1/other/two"},
			{"http://other.example/fragment", "", "http://mirror.example/three"},
		}},
		{Links: []Link{{Alternate, "", "http://source.example/v1/four"}, {Next, "", "http://source.example/v1/not-a-page"}}},
	}}
	if diff := cmp.Diff(want, page); diff != "" {
		t.Error(diff)
	}
}

func TestTitlesAndIDsStayAsWritten(t *testing.T) {
	for _, text := range []string{"Blåbær & 日本", "<b>x</b>", "a &amp; b &copy;", "<![CDATA[x]]>", "?a=1&copy=2"} {
		escaped := string(strictxml.AppendText(nil, text))
		if e := readEntry(t, "<id> "+escaped+" </id><title> "+escaped+" </title>"); e.ID != text || e.Title != text {
			t.Errorf("%q was read as the id %q and the title %q", text, e.ID, e.Title)
		}
	}
}

func TestADateIsReadRightOrNotAtAll(t *testing.T) {
	for stamp, want := range map[string]string{
		"2024-03-04T10:20:30Z":            "2024-03-04T10:20:30Z",
		"2024-03-04t10:20:30z":            "2024-03-04T10:20:30Z",
		"2024-03-04T10:20:30.1234567Z":    "2024-03-04T10:20:30.1234567Z",
		"2024-03-04T10:20:30+01:00":       "2024-03-04T09:20:30Z",
		"2024-03-04T10:20:30+0100":        "2024-03-04T09:20:30Z",
		"2024-03-04T10:20:30.5-0530":      "2024-03-04T15:50:30.5Z",
		"2024-03-04T10:20:30":             "2024-03-04T10:20:30Z",
		"2024-03-04 10:20:30":             "2024-03-04T10:20:30Z",
		"2024-03-04 10:20:30 UTC":         "2024-03-04T10:20:30Z",
		"Mon, 04 Mar 2024 10:20:30 GMT":   "2024-03-04T10:20:30Z",
		"Mon, 04 Mar 2024 10:20:30 -0800": "2024-03-04T18:20:30Z",
		"2099-01-01T00:00:00Z":            "2099-01-01T00:00:00Z",
		"Mon, 04 Mar 2024 10:20:30 PST":   "",
		"Mon, 04 Mar 2024 10:20:30 IST":   "",
		"2024-03-04":                      "",
		"03/04/2024 10:20:30":             "",
		"4.3.2024":                        "",
		"2024-02-30T10:20:30Z":            "",
		"1970-01-01T00:00:00Z":            "",
		"0001-01-01T00:00:00Z":            "",
		"yesterday":                       "",
		"":                                "",
	} {
		e, got := readEntry(t, "<updated>\n "+stamp+" </updated>"), ""
		if !e.Updated.IsZero() {
			got = e.Updated.UTC().Format(time.RFC3339Nano)
		}
		if got != want || e.Stamp != stamp {
			t.Errorf("%q was read as %q with the stamp %q, want %q", stamp, got, e.Stamp, want)
		}
	}
}

func TestALongPageKeepsEachEntryWhole(t *testing.T) {
	const count = 5000
	start := time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)
	var content strings.Builder
	for i := range count {
		fmt.Fprintf(&content, `<entry><updated>%s</updated><link href="/%[2]d"/><new:resource>http://source.example/%[2]d</new:resource></entry>`,
			wholeSeconds(start.Add(time.Duration(i)*time.Second)), i)
	}
	page := mustReadPage(t, feed(content.String()))
	if len(page.Entries) != count {
		t.Fatalf("read %d entries, want %d", len(page.Entries), count)
	}
	for i, e := range page.Entries {
		if e.Updated.Sub(start) != time.Duration(i)*time.Second || len(e.Links) != 1 || e.Links[0].URL != e.Identifiers[0].IRI {
			t.Fatalf("entry %d is %+v", i, e)
		}
	}
}

// entityBomb returns a DOCTYPE whose entity e9 stands for ten thousand million bytes.
func entityBomb() string {
	doctype := `<!DOCTYPE x [<!ENTITY e0 "0123456789">`
	for i := range 9 {
		doctype += fmt.Sprintf(`<!ENTITY e%d "%s">`, i+1, strings.Repeat(fmt.Sprintf("&e%d;", i), 10))
	}
	return doctype + "]>"
}

func TestWhatIsNotASoundFeedIsRefused(t *testing.T) {
	for name, c := range map[string]struct{ document, cause string }{
		"nothing":            {"", "empty"},
		"HTML":               {"<!DOCTYPE html><html><body>Log in<br></body></html>", "HTML page"},
		"XHTML":              {`<html xmlns="http://www.w3.org/1999/xhtml"/>`, "HTML page"},
		"JSON":               {`{"items": []}`, "text outside the root"},
		"RSS":                {`<rss version="2.0"><channel/></rss>`, "not Atom's <feed>"},
		"no namespace":       {`<feed><entry/></feed>`, "not Atom's <feed>"},
		"two feeds":          {feed("") + feed(""), "second root"},
		"an error after it":  {feed("") + "Fatal error", "text outside the root"},
		"a bare ampersand":   {feed(`<entry><link href="?a&b"/></entry>`), "line 1"},
		"an entity bomb":     {entityBomb() + feed("<title>&e9;</title>"), "entity expansion"},
		"deep nesting":       {feed(strings.Repeat("<a>", 256) + strings.Repeat("</a>", 256)), "limit of 256"},
		"a base that swells": {feed(`<entry xml:base="/` + strings.Repeat("x", 100_000) + `/">` + strings.Repeat(`<link href="a"/>`, 1000) + `</entry>`), "limit"},
	} {
		t.Run(name, func(t *testing.T) {
			page, err := readPage(c.document)
			wantError(t, err, c.cause)
			if page != nil {
				t.Error("a page came with the error")
			}
		})
	}
}

var sampleFeed = `<?xml version="1.0"?><!DOCTYPE feed [<!ENTITY e "urn:e">]>` + feed(`<old:ServerSrcLocatorPrefix>urn:p</old:ServerSrcLocatorPrefix><link rel="next" href="?p=2"/>
	<entry xml:base="../a/"><id>1</id><title>ø</title><updated>2024-03-04T10:20:30Z</updated><link href="b" type="text/plain"/><old:TopicSI>&e;<![CDATA[1]]></old:TopicSI></entry>`)

func TestAFeedCutAnywhereIsRefused(t *testing.T) {
	mustReadPage(t, sampleFeed)
	for end := range len(sampleFeed) {
		if _, err := readPage(sampleFeed[:end]); err == nil {
			t.Fatalf("accepted %s", sampleFeed[:end])
		}
	}
}

func TestDataLinksAreRanked(t *testing.T) {
	ranked := []Link{
		{Alternate, XTMVersionType("2.1"), ""}, {Alternate, XTMVersionType("2.0"), ""}, {Alternate, XTMVersionType("1.0"), ""}, {Alternate, XTMType, ""},
		{FragmentLink, RDFXMLType, ""}, {Alternate, RDFXMLType, ""}, {Alternate, "text/plain", ""}, {FragmentLink, "Text/Turtle; charset=utf-8", ""},
		{Alternate, "application/xml", ""}, {Alternate, "text/csv", ""}, {Alternate, "application/json", ""}, {Alternate, "", ""}, {Alternate, "text/html", ""},
	}
	for i, better := range ranked {
		for _, worse := range ranked[i+1:] {
			for _, e := range []Entry{{Links: []Link{better, worse}}, {Links: []Link{worse, better}}} {
				if got, _ := e.DataLink(FragmentLink, nil); got != better {
					t.Errorf("of %v, took %v", e.Links, got)
				}
			}
		}
	}

	for want, preferred := range map[int][]string{0: {"image/png"}, 2: {XTMVersionType("1.0")}, 4: {RDFXMLType}, 7: {"image/png", "text/turtle", XTMType}} {
		if got, _ := (&Entry{Links: ranked}).DataLink(FragmentLink, preferred); got != ranked[want] {
			t.Errorf("preferring %q, took %v", preferred, got)
		}
	}
	if got, found := (&Entry{Links: []Link{{SnapshotLink, XTMType, ""}, {"via", RDFXMLType, ""}}}).DataLink(FragmentLink, nil); found {
		t.Errorf("took %v, which has another relation", got)
	}
}

func FuzzReadPage(f *testing.F) {
	f.Add([]byte(sampleFeed))
	f.Add([]byte(feed(`<entry><new:resource>urn:a</new:resource><updated>Mon, 04 Mar 2024 10:20:30 GMT</updated><link rel="x" href="//h/../a"/></entry><entry/>`)))
	f.Fuzz(func(t *testing.T, document []byte) {
		page, err := ReadPage(bytes.NewReader(document), feedAddress, strictxml.Options{})
		if err != nil {
			return
		}
		for _, e := range page.Entries {
			for _, link := range e.Links {
				if !iri.IsAbsolute(link.URL) {
					t.Errorf("the link %q is relative", link.URL)
				}
			}
			for _, id := range e.Identifiers {
				if id.IRI == "" || id.IRI != strictxml.Unwrap(id.IRI) {
					t.Errorf("the identifier %q is empty or padded", id.IRI)
				}
			}
		}
		if _, err := readPage(string(document[:bytes.LastIndex(document, []byte("feed"))+1])); err == nil && bytes.Count(document, []byte("feed")) == 2 {
			t.Error("the feed is accepted without its end tag")
		}
	})
}
