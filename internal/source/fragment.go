package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/httpclient"
	"github.com/sdgate/sdgate/internal/iri"
	"github.com/sdgate/sdgate/internal/sdshare"
	"github.com/sdgate/sdgate/state"
)

// parsing bounds the memory of parsed fragments. More at once than cores would gain nothing.
var parsing = semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0)))

// Fetch fetches a resource's present state, and says which cache it may have come from. With several
// links it is gone only if all of them say so.
func (s *Source) Fetch(ctx context.Context, links []state.Link, log *bridge.Log) (gone *bridge.Fragment, from Copy, err error) {
	for _, link := range links {
		f, cached, linkErr := s.fragment(ctx, link, log.MaxBody())
		if linkErr == nil {
			linkErr = log.Check(f)
		}
		if cached.oldest() >= from.oldest() {
			from = cached
		}
		if linkErr == nil && !f.Deleted {
			return f, from, nil
		}
		gone, err = cmp.Or(gone, f), cmp.Or(err, linkErr)
	}
	if err != nil {
		return nil, from, err
	}
	return gone, from, nil
}

func (s *Source) fragment(ctx context.Context, link state.Link, limit int64) (f *bridge.Fragment, from Copy, err error) {
	if link.URL == "" {
		return nil, from, errors.New("its entry has no link to a fragment, or a control character in its link or identifier")
	}
	timed, cancel := s.timed(ctx)
	defer cancel()
	header, asked := http.Header{}, time.Now()
	if link.MediaType != "" {
		header.Set("Accept", sdshare.Accept(link.MediaType))
	}
	err = s.get(timed, link.URL, header, func(resp *http.Response) (err error) {
		from = copyOf(resp.Header, asked).withDate(resp.Header, time.Duration(s.offset.Load()))
		f, err = s.read(ctx, resp, link, limit)
		return err
	})
	if err != nil {
		return nil, from, err
	}
	f.Updated, f.Origin, f.Former = link.Updated, bridge.FromFeed, slices.Clone(link.Former)
	return f, from, nil
}

func meansGone(status int, notFoundDeletes bool) bool {
	return status == http.StatusNoContent || status == http.StatusGone || status == http.StatusNotFound && notFoundDeletes
}

func (s *Source) read(ctx context.Context, resp *http.Response, link state.Link, limit int64) (*bridge.Fragment, error) {
	if meansGone(resp.StatusCode, s.NotFoundDeletes) {
		return sdshare.Deletion(link.Identifiers, link.MediaType, link.Prefix), checkRedirects(resp)
	}
	if err := checkStatus(resp); err != nil {
		return nil, err
	}
	whole := bytes.NewBuffer(make([]byte, 0, min(max(resp.ContentLength, 0), 64<<10)+bytes.MinRead))
	_, err := whole.ReadFrom(limitedBody(resp, limit))
	body := whole.Bytes()
	if sdshare.IsPacked(body) && err == nil && sdshare.CanSplit(link.MediaType) {
		var content io.Reader
		content, _, err = sdshare.Unpack(bytes.NewReader(body))
		if err == nil {
			body, err = io.ReadAll(http.MaxBytesReader(nil, io.NopCloser(content), limit))
		}
	}
	if isTooLarge(err) {
		return nil, fmt.Errorf("the fragment is over the NATS max_payload of %d bytes", limit)
	} else if err != nil {
		return nil, err
	}
	contentType := resp.Header.Get("Content-Type")
	if err := parsing.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer parsing.Release(1)
	d := sdshare.Document{
		Identifiers: link.Identifiers,
		MediaType:   cmp.Or(link.MediaType, contentType),
		Prefix:      link.Prefix,
		Address:     s.baseOf(resp, link.Identifiers),
		Body:        body,
		Options:     s.xmlOptions(contentType),
	}
	f, err := d.Fragment()
	if said := typeOf(link.MediaType, resp); said != d.MediaType && err != nil && len(body) > 0 {
		// Only statements prove the response right, since a blank is valid in most syntaxes.
		d.MediaType = said
		if other, otherErr := d.Fragment(); otherErr != nil || !other.Deleted {
			f, err = other, otherErr
		}
	}
	if err != nil {
		return nil, err
	}

	// A wrong Content-Type is forgiven only where the body proves itself.
	syntax := sdshare.SyntaxOf(f.MediaType)
	proven := syntax == sdshare.XTM || syntax == sdshare.RDFXML || syntax.IsRDF() && !f.Deleted
	if sdshare.IsHTML(contentType) && !sdshare.IsHTML(link.MediaType) && !proven {
		return nil, errors.New("got an HTML page in place of the fragment")
	}
	if !f.Deleted || syntax.IsXML() {
		return f, nil
	}
	// Any server can say nothing, so it counts only if the right one said it in full.
	if httpclient.EndsByClosing(resp) {
		return nil, errors.New("the response is empty and states no length, so it may be cut off")
	}
	return f, checkRedirects(resp)
}

// checkRedirects returns an error unless a response that says "gone" is about the fragment
// that was asked for. A login page, say, speaks only for itself.
func checkRedirects(resp *http.Response) error {
	for to := resp.Request; to.Response != nil; to = to.Response.Request {
		if !sameFragment(to.Response.Request.URL, to.URL, to.Response.StatusCode) {
			return fmt.Errorf("redirected to %s, whose empty answer (%d) is not taken for a deletion; check poll.auth",
				iri.Public(addressOf(resp)), resp.StatusCode)
		}
	}
	return nil
}

// sameFragment reports whether a redirect keeps what names the fragment: the query, and
// the path or, in a permanent move, its last segment.
func sameFragment(from, to *url.URL, status int) bool {
	permanent := status == http.StatusMovedPermanently || status == http.StatusPermanentRedirect
	return queryOf(from) == queryOf(to) && (from.Path == to.Path || permanent && path.Base(from.Path) == path.Base(to.Path))
}

// queryOf returns a query without its escapes, which a redirect may write anew.
func queryOf(u *url.URL) string {
	query, _ := url.QueryUnescape(u.RawQuery) // empty if it is malformed
	return cmp.Or(query, u.RawQuery)
}
