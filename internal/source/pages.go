package source

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sdgate/sdgate/internal/sdshare"
	"github.com/sdgate/sdgate/internal/strictxml"
)

// page is a feed page with what its response said.
type page struct {
	*sdshare.Page // nil if it has not been modified
	header        http.Header
	now           time.Time // at the source
	complete      time.Time // up to which, by its clock, the page is sure to be so
}

func (s *Source) page(ctx context.Context, address string, header http.Header) (p page, err error) {
	ctx, cancel := s.timed(ctx)
	defer cancel()
	conditional := len(header) > 0
	header.Set("Accept", "application/atom+xml, */*;q=0.1")
	err = s.get(ctx, address, header, func(resp *http.Response) error {
		p.header, p.now = resp.Header, dateOf(resp.Header)
		cached := copyOf(resp.Header, time.Now())
		p.complete = p.now.Add(-cached.oldest())
		if !cached.viaCache {
			s.offset.Store(int64(time.Until(p.now)))
		}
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
	s.holdOff(err)
	return p, err
}

func (s *Source) xmlOptions(contentType string) strictxml.Options {
	return strictxml.Options{Charset: sdshare.Param(contentType, "charset"), MaxDepth: s.MaxXMLDepth}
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
	since                   time.Time
}

// A validator is relied on for so many walks in a row, and for so long. A server may make it from its
// newest entry, which hides a change that appears late, or never change it at all.
const (
	trustedWalks = 5
	trustedTime  = 5 * time.Minute
)

// ForgetValidators has the next walk read the feed even if it has not been modified.
func (s *Source) ForgetValidators() { s.validators = validators{} }

func validatorsOf(address string, p page) validators {
	v := validators{since: time.Now(), address: address, etag: p.header.Get("ETag")}
	// Within its own second, Last-Modified cannot tell two versions apart.
	if modified, err := http.ParseTime(p.header.Get("Last-Modified")); err == nil && p.now.Sub(modified) >= SettleAfter {
		v.modified = p.header.Get("Last-Modified")
	}
	return v
}

func (v *validators) header(address string) http.Header {
	v.uses++
	switch {
	case v.address != address || v.uses > trustedWalks || time.Since(v.since) > trustedTime:
	case v.etag != "":
		return http.Header{"If-None-Match": {v.etag}}
	case v.modified != "":
		return http.Header{"If-Modified-Since": {v.modified}}
	}
	return http.Header{}
}
