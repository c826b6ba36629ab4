package source

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/iri"
	"github.com/sdgate/sdgate/internal/sdshare"
	"github.com/sdgate/sdgate/internal/strictxml"
)

// ErrLoop means that a walk was ended because it would have gone on for ever.
var ErrLoop = errors.New("its next link leads in a loop, so later changes may be out of reach; the cursor is held")

// A feed with a new next link on every page is in a loop after this many pages in a row
// that are empty, or that repeat an earlier one. A few repeats prove nothing: a resource
// that changes often within one second can fill pages alone.
const (
	maxEmptyPages    = 1000
	maxRepeatedPages = 10
)

// page is a feed page with what its response said.
type page struct {
	*sdshare.Page // nil if it has not been modified
	header        http.Header
	now           time.Time // at the source
}

func (s *Source) page(ctx context.Context, address string, header http.Header) (p page, err error) {
	ctx, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	conditional := len(header) > 0
	header.Set("Accept", "application/atom+xml, */*;q=0.1")
	err = s.get(ctx, address, header, func(resp *http.Response) error {
		p.header, p.now = resp.Header, clockOf(resp)
		if resp.StatusCode == http.StatusNotModified && conditional {
			return nil
		}
		if err := checkStatus(resp); err != nil {
			return err
		}
		contentType := resp.Header.Get("Content-Type")
		p.Page, err = sdshare.ReadPage(limitedBody(resp, s.MaxPageBytes), addressOf(resp), s.xmlOptions(contentType))
		switch {
		case isTooLarge(err):
			return fmt.Errorf("the page is over the limit of %d bytes (SDGATE_MAX_PAGE_BYTES)", s.MaxPageBytes)
		case err != nil && sdshare.IsHTML(contentType):
			return fmt.Errorf("got an HTML page, not an Atom feed; check poll.url and poll.auth (%w)", err)
		case err != nil:
			return fmt.Errorf("cannot read the feed: %w", err)
		}
		return nil
	})
	return p, err
}

func (s *Source) xmlOptions(contentType string) strictxml.Options {
	return strictxml.Options{Charset: sdshare.Param(contentType, "charset"), MaxDepth: s.MaxXMLDepth}
}

// follow gives each the page at address, which has been read, and every page after it.
func (s *Source) follow(ctx context.Context, address string, p page, since time.Time, each func(page)) (err error) {
	visited, contents, empty, repeated := map[string]bool{}, map[bridge.Key]bool{}, 0, 0
	for {
		visited[address] = true
		each(p)
		if p.Next == "" {
			return nil
		}
		switch sum := fingerprint(p.Entries); {
		case len(p.Entries) == 0:
			empty++
		case contents[sum]:
			repeated++
		default:
			contents[sum], empty, repeated = true, 0, 0
		}
		address = carrySince(p.Next, since)
		if visited[address] || empty > maxEmptyPages || repeated > maxRepeatedPages {
			return fmt.Errorf("feed %s: %w", iri.Public(address), ErrLoop)
		}
		p, err = s.page(ctx, address, http.Header{})
		if err != nil {
			return err
		}
	}
}

// entries returns the entries on all pages of a feed.
func (s *Source) entries(ctx context.Context, address string, first page) (all []sdshare.Entry, err error) {
	err = s.follow(ctx, address, first, time.Time{}, func(p page) { all = append(all, p.Entries...) })
	return all, err
}

func fingerprint(entries []sdshare.Entry) bridge.Key {
	var parts []string
	for _, e := range entries {
		name := e.ID
		if len(e.Identifiers) > 0 {
			name = e.Identifiers[0].IRI
		}
		parts = append(parts, name, e.Stamp)
	}
	return hash(parts...)
}

func isSince(param string) bool { return strings.HasPrefix(param, "since=") }

// withSince sets since in an address, and leaves the rest of it as it was written.
func withSince(address string, since time.Time) string {
	if since.IsZero() {
		return address
	}
	address, _, _ = strings.Cut(address, "#")
	path, query, _ := strings.Cut(address, "?")
	params := slices.DeleteFunc(strings.Split(query, "&"), func(p string) bool { return p == "" || isSince(p) })
	return path + "?" + strings.Join(append(params, "since="+since.UTC().Format(time.RFC3339Nano)), "&")
}

// carrySince adds since to a next link that lacks it, as BrightstarDB's do.
func carrySince(address string, since time.Time) string {
	if _, query, _ := strings.Cut(address, "?"); slices.ContainsFunc(strings.Split(query, "&"), isSince) {
		return address
	}
	return withSince(address, since)
}

// validators make a walk conditional. They are kept only for a feed of one page, since an
// unchanged first page says nothing of the others.
type validators struct {
	address, etag, modified string
	uses                    int
}

// trustModified is how many walks in a row rely on Last-Modified. A server may take it
// from its newest entry, which hides a change that appears late.
const trustModified = 5

// ForgetValidators has the next walk read the feed even if it has not been modified.
func (s *Source) ForgetValidators() { s.validators = validators{} }

func validatorsOf(address string, p page) validators {
	v := validators{address: address, etag: p.header.Get("ETag")}
	// Within its own second, Last-Modified cannot tell two versions apart.
	if modified, err := http.ParseTime(p.header.Get("Last-Modified")); err == nil && p.now.Sub(modified) >= SettleAfter {
		v.modified = p.header.Get("Last-Modified")
	}
	return v
}

func (v *validators) header(address string) http.Header {
	v.uses++
	switch {
	case v.address != address:
	case v.etag != "":
		return http.Header{"If-None-Match": {v.etag}}
	case v.modified != "" && v.uses <= trustModified:
		return http.Header{"If-Modified-Since": {v.modified}}
	}
	return http.Header{}
}
