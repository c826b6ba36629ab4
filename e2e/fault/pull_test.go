//go:build linux

package fault

import (
	"context"
	"encoding/xml"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/sdgate/sdgate/internal/sdtest"
)

// puller is the least careful SDShare client that the manual allows: it has no overlap, and skips
// every entry that is not later than the newest that it has seen.
type puller struct {
	*store
	collection string
	newest     time.Time
}

type feedPage struct {
	Links   []feedLink `xml:"link"`
	Entries []struct {
		Updated     time.Time  `xml:"updated"`
		Links       []feedLink `xml:"link"`
		Identifiers []struct {
			IRI    string `xml:",chardata"`
			Former bool   `xml:"urn:sdgate:extension former,attr"`
		} `xml:"TopicSI"`
	} `xml:"entry"`
}

type feedLink struct {
	Rel  string `xml:"rel,attr"`
	Href string `xml:"href,attr"`
	Type string `xml:"type,attr"`
}

// pull reads the fragments feed once. After any failure, the next time begins after the last whole second.
func (p *puller) pull(ctx context.Context, gateway string) {
	address, _ := url.Parse(gateway + "/sdshare/" + p.collection + "/fragments") // the test made it
	if !p.newest.IsZero() {
		address.RawQuery = "since=" + p.newest.Format(time.RFC3339)
	}
	newest := p.newest
	for address != nil {
		var page feedPage
		if code, body := get(ctx, address.String()); code != http.StatusOK || xml.Unmarshal(body, &page) != nil {
			return
		}
		for _, listed := range page.Entries {
			if !listed.Updated.After(p.newest) {
				continue
			}
			if listed.Updated.After(newest) {
				p.newest = newest
			}
			var e sdtest.Entry
			for _, id := range listed.Identifiers {
				e.Identifiers = append(e.Identifiers, id.IRI)
				if id.Former {
					e.Former = append(e.Former, id.IRI)
				}
			}
			if !p.fetch(ctx, address, listed.Links, e) {
				return
			}
			newest = listed.Updated
			p.reached.Store(p.collection, newest)
		}
		address, _ = follow(address, page.Links, "next")
	}
	p.newest = newest
}

func (p *puller) fetch(ctx context.Context, feed *url.URL, links []feedLink, e sdtest.Entry) (ok bool) {
	address, mediaType := follow(feed, links, "alternate")
	code, body := get(ctx, address.String())
	if code == http.StatusOK {
		e.Content = body
		_, e.Deleted = sdtest.Value(mediaType, body)
		p.take(p.collection, []sdtest.Entry{e}, 1, true)
	}
	return code == http.StatusOK
}

// follow returns where the first link of a relation leads, or nil.
func follow(base *url.URL, links []feedLink, rel string) (address *url.URL, mediaType string) {
	for _, l := range links {
		if l.Rel == rel {
			address, _ = base.Parse(l.Href) // nil if it is malformed
			return address, l.Type
		}
	}
	return nil, ""
}

var impatient = &http.Client{Timeout: 5 * time.Second}

// get returns a code of zero unless a whole response came.
func get(ctx context.Context, address string) (code int, body []byte) {
	req, _ := http.NewRequestWithContext(ctx, http.MethodGet, address, nil) // the address is sound
	resp, err := impatient.Do(req)
	if err != nil {
		return 0, nil
	}
	defer func() { _ = resp.Body.Close() }()
	body, err = io.ReadAll(resp.Body)
	if err != nil {
		return 0, nil
	}
	return resp.StatusCode, body
}
