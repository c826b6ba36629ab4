package sdtest_test

import (
	"encoding/xml"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestSourceListsChangesAsItsOptionsSay(t *testing.T) {
	noon := time.Date(2020, 1, 1, 12, 0, 0, 0, time.UTC)
	for want, opts := range map[string]sdtest.SourceOptions{
		"b c d":     {},
		"c d":       {Since: sdtest.Exclusive, Gzip: true},
		"a b c d":   {Since: sdtest.Ignored},
		"d c | b":   {PageSize: 2, NewestFirst: true},
		"b c | c d": {PageSize: 2, Next: sdtest.DropsSince},
		"b | b | b": {PageSize: 1, Next: sdtest.Loops},
	} {
		source := sdtest.NewSource(t, opts)
		for i, resource := range []string{"a", "b", "c", "d"} {
			source.PutAt(resource, "value", noon.Add(time.Duration(i-1)*time.Second))
		}
		var pages []string
		for next := "/fragments?since=2020-01-01T12:00:00Z"; next != "" && len(pages) < 3; {
			var page struct {
				Next struct {
					Href string `xml:"href,attr"`
				} `xml:"link"`
				Resources []string `xml:"entry>resource"`
			}
			resp, err := http.Get(source.Address("") + next)
			if err != nil {
				t.Fatal(err)
			}
			err = xml.NewDecoder(resp.Body).Decode(&page)
			_ = resp.Body.Close()
			if err != nil {
				t.Fatal(err)
			}
			pages, next = append(pages, strings.Join(page.Resources, " ")), page.Next.Href
		}
		if got := strings.Join(pages, " | "); got != want {
			t.Errorf("with %+v the pages are %q, want %q", opts, got, want)
		}
	}
}

func TestSubscriberAppliesOnlyWhatItAccepts(t *testing.T) {
	subscriber := sdtest.NewSubscriber(t)
	push := func(resource, mediaType, content string) {
		resp, err := http.Post(subscriber.URL, "application/atom+xml", strings.NewReader(`<feed xmlns="http://www.w3.org/2005/Atom"><entry><id>urn:1</id>`+
			`<TopicSI xmlns="http://www.egovpt.org/sdshare">`+resource+`</TopicSI><content type="`+mediaType+`">`+content+`</content></entry></feed>`))
		if err != nil {
			t.Fatal(err)
		}
		_ = resp.Body.Close()
	}
	push("rdf", sdtest.RDFXML, string(sdtest.Fragment("rdf", "<a> &\r\n")))
	push("text", "text/csv", "a&amp;b")
	push("binary", "image/png", "AAE=")
	push("gone", "text/csv", "here")
	push("gone", "application/x-tm+xml", `<topicMap><topic id="t"><subjectIdentifier href="gone"/></topic></topicMap>`)
	subscriber.Respond(func(sdtest.Batch) sdtest.Response { return sdtest.Response{Status: http.StatusBadGateway} })
	push("text", "text/csv", "refused")

	if diff := cmp.Diff(map[string]string{"rdf": "<a> &\r\n", "text": "a&b", "binary": "\x00\x01"}, subscriber.State()); diff != "" {
		t.Error(diff)
	}
	if batches, entries := len(subscriber.Batches()), len(subscriber.Entries()); batches != 6 || entries != 5 {
		t.Errorf("%d batches and %d applied entries, want 6 and 5", batches, entries)
	}
}
