package poller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime"

	"golang.org/x/sync/semaphore"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/sdshare"
	"github.com/sdgate/sdgate/state"
)

// parsing bounds the memory of parsed fragments. More at once than cores would gain nothing.
var parsing = semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0)))

// resource fetches a resource's present state. With several links it is gone only if
// all of them say so.
func (s *source) resource(ctx context.Context, links []state.Link, log *bridge.Log) (gone *bridge.Fragment, err error) {
	for _, link := range links {
		f, linkErr := s.fragment(ctx, link, log)
		if linkErr == nil && !f.Deleted {
			return f, nil
		}
		gone, err = cmp.Or(gone, f), cmp.Or(err, linkErr)
	}
	if err != nil {
		return nil, err
	}
	return gone, nil
}

func (s *source) fragment(ctx context.Context, link state.Link, log *bridge.Log) (f *bridge.Fragment, err error) {
	if link.URL == "" {
		return nil, errors.New("its entry has no link to a fragment")
	}
	timed, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	header := http.Header{}
	if link.MediaType != "" {
		header.Set("Accept", sdshare.Accept(link.MediaType))
	}
	err = s.get(timed, link.URL, header, func(resp *http.Response) (err error) {
		switch {
		case meansGone(resp.StatusCode, s.NotFoundDeletes):
			f = sdshare.Deletion(link.Identifiers, link.MediaType, link.Prefix)
		case !isOK(resp):
			return unexpected(resp)
		default:
			if f, err = s.read(ctx, resp, link, log.MaxBody()); err != nil {
				return err
			}
		}
		f.Updated, f.Origin = link.Updated, bridge.FromFeed
		return log.Check(f)
	})
	if err != nil {
		return nil, err
	}
	return f, nil
}

func meansGone(status int, notFoundDeletes bool) bool {
	return status == http.StatusNoContent || status == http.StatusGone || status == http.StatusNotFound && notFoundDeletes
}

func (s *source) read(ctx context.Context, resp *http.Response, link state.Link, limit int64) (*bridge.Fragment, error) {
	body, err := io.ReadAll(limitedBody(resp, limit, fmt.Errorf("the fragment is over the NATS max_payload of %d bytes", limit)))
	if err != nil {
		return nil, err
	}
	contentType := resp.Header.Get("Content-Type")
	expected := cmp.Or(link.MediaType, contentType)
	if err := parsing.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer parsing.Release(1)
	f, err := sdshare.Document{
		Identifiers: link.Identifiers,
		MediaType:   expected,
		Prefix:      link.Prefix,
		Address:     addressOf(resp),
		Body:        body,
		Options:     s.xmlOptions(contentType),
	}.Fragment()
	if err != nil {
		return nil, err
	}

	// A wrong Content-Type is forgiven only where the body proves itself.
	syntax := sdshare.SyntaxOf(f.MediaType)
	proven := syntax == sdshare.XTM || syntax == sdshare.RDFXML || syntax.IsRDF() && !f.Deleted
	if sdshare.IsHTML(contentType) && !sdshare.IsHTML(link.MediaType) && !proven {
		return nil, errors.New("got an HTML page in place of the fragment")
	}
	if endsByClosing(resp) && f.Deleted && !syntax.IsXML() {
		return nil, errors.New("the response is empty and states no length, so it may be cut off")
	}
	return f, nil
}

// endsByClosing reports whether a cut in the body would go unnoticed.
func endsByClosing(resp *http.Response) bool {
	return resp.ProtoMajor == 1 && resp.ContentLength < 0 && len(resp.TransferEncoding) == 0 && !resp.Uncompressed
}
