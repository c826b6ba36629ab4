package dump

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"time"

	"github.com/sdgate/sdgate/internal/export"
	"github.com/sdgate/sdgate/internal/httpclient"
	"github.com/sdgate/sdgate/internal/iri"
	"github.com/sdgate/sdgate/internal/retry"
	"github.com/sdgate/sdgate/internal/sdshare"
	"github.com/sdgate/sdgate/state"
)

const acceptRDF = "application/rdf+xml, text/turtle, application/n-triples, application/x-tm+xml, application/n-quads, application/trig, */*;q=0.5"

// remote is a URL that serves exports.
type remote struct {
	client   *httpclient.Client
	settings export.Settings
	timeout  time.Duration // of silence
}

// refusedError is an answer that is not the export.
type refusedError struct {
	status string
	wait   time.Duration // from Retry-After
}

func (e refusedError) Error() string { return e.status }

func (r *remote) fetch(ctx context.Context, seen state.Export, progress func(read, total int64)) (*fetched, error) {
	ctx, silence, cancel := httpclient.WithTimeout(ctx, r.timeout, fmt.Errorf("nothing came for %s (dump.timeout)", r.timeout))
	defer cancel()
	f, err := r.get(ctx, seen, func(read, total int64) {
		silence.Restart()
		progress(read, total)
	})
	if _, refused := errors.AsType[refusedError](err); err != nil && !refused {
		err = errors.New(r.client.Redact(cmp.Or(context.Cause(ctx), httpclient.Cause(err)).Error()))
	}
	if err != nil {
		return nil, fmt.Errorf("GET %s: %w", iri.Public(r.client.URL), err)
	}
	return f, nil
}

func (r *remote) get(ctx context.Context, seen state.Export, progress func(read, total int64)) (*fetched, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, r.client.URL, nil)
	if err != nil {
		return nil, err
	}
	req.Header = http.Header{"Accept": {acceptRDF}, "Cache-Control": {"no-cache"}}
	if r.settings.Table != nil {
		req.Header.Set("Accept", sdshare.CSVType+", */*;q=0.5")
	}
	for name, value := range map[string]string{"If-None-Match": seen.Tag, "If-Modified-Since": seen.Modified} {
		if value != "" {
			req.Header.Set(name, value)
		}
	}
	resp, err := r.client.Do(req)
	if err != nil {
		return nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	switch {
	case resp.StatusCode == http.StatusNotModified && seen.Tag+seen.Modified != "":
		return nil, nil
	case resp.StatusCode != http.StatusOK:
		return nil, refusedError{fmt.Sprint(resp.StatusCode, " ", http.StatusText(resp.StatusCode)), retry.Asked(resp.Header)}
	}
	if err := r.settings.CheckSize(resp.ContentLength); err != nil {
		return nil, err
	}
	scratch, content, err := r.settings.Spool(&counting{Reader: resp.Body, total: max(resp.ContentLength, 0), progress: progress})
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errors.New("the export is cut off")
	} else if err != nil {
		return nil, err
	}
	f := &fetched{Closer: scratch, Export: export.Export{
		Content: content, Type: resp.Header.Get("Content-Type"), Name: nameOf(req, resp), Address: iri.Public(r.client.URL), Unframed: httpclient.EndsByClosing(resp),
	}}
	// Validators are mostly made from a time in whole seconds, so one this fresh may outlast a change.
	modified, _ := http.ParseTime(resp.Header.Get("Last-Modified")) // zero if there is none
	if now, err := http.ParseTime(resp.Header.Get("Date")); err != nil || now.Sub(modified) > time.Second {
		f.tag, f.modified = resp.Header.Get("ETag"), resp.Header.Get("Last-Modified")
	}
	return f, nil
}

// nameOf returns the first of a response's names that tells a type.
func nameOf(req *http.Request, resp *http.Response) string {
	_, disposition, _ := mime.ParseMediaType(resp.Header.Get("Content-Disposition")) // there may be none
	for _, name := range []string{disposition["filename"], resp.Request.URL.Path} {
		if sdshare.TypeOfName(name) != "" {
			return name
		}
	}
	return req.URL.Path
}

type counting struct {
	io.Reader
	read, total int64
	progress    func(read, total int64)
}

func (c *counting) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.read += int64(n)
	c.progress(c.read, c.total)
	return n, err
}
