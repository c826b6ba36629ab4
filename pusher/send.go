package pusher

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"

	"golang.org/x/net/html"

	"github.com/sdgate/sdgate/internal/httpclient"
	"github.com/sdgate/sdgate/internal/iri"
	"github.com/sdgate/sdgate/internal/retry"
	"github.com/sdgate/sdgate/internal/sdshare"
)

const (
	maxResponse = 64 << 10
	maxExcerpt  = 300
)

// sender makes the requests to one subscriber.
type sender struct {
	cfg    *Config
	format format
	run    string // as in the checkpoint
}

// response is an answer with the start of its body.
type response struct {
	status int
	header http.Header
	body   []byte
}

// send makes one request, and returns what came of it. Its error is the log's.
func (s sender) send(ctx context.Context, entries []*entry) (outcome, error) {
	if unfit := entries[0].unfit; unfit != nil {
		return outcome{verdict: unsendable, culprit: entries[0], err: unfit}, nil
	}
	r, err := s.format.request(ctx, entries)
	if err != nil || len(entries) > 1 && r.body.size() > s.cfg.MaxBytes {
		return outcome{verdict: oversize}, err
	}

	var connected atomic.Bool
	resp, err := s.post(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { connected.Store(false) },
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	}), r, entries)
	if err != nil {
		return s.unanswered(err, connected.Load(), entries), nil
	}

	id := ""
	if r.hasIDs {
		id = namedID(resp.status, resp.header.Get("Content-Type"), resp.body)
	}
	o := judge(resp.status, id, entries)
	if o.verdict != accepted {
		o.wait, o.err = retry.Asked(resp.header), s.describe(resp)
	}
	return o, nil
}

func (s sender) unanswered(err error, connected bool, entries []*entry) outcome {
	o := outcome{verdict: unavailable}
	if connected && !errors.Is(err, httpclient.ErrToken) {
		o = failure(entries)
	}
	cause := s.cfg.Redact(httpclient.Cause(err).Error())
	if errors.Is(err, context.DeadlineExceeded) {
		cause = fmt.Sprintf("no complete answer within %s (timeout)", s.cfg.Timeout)
		s.cfg.Client.CloseIdleConnections() // a caller's own client may keep the dead one
	}
	o.err = fmt.Errorf("POST %s: %s", iri.Public(s.cfg.URL), cause)
	return o
}

func (s sender) post(ctx context.Context, r request, entries []*entry) (_ *response, err error) {
	ctx, _, cancel := httpclient.WithTimeout(ctx, s.cfg.Timeout, context.DeadlineExceeded)
	defer cancel()
	defer func() { err = httpclient.WithCause(ctx, err) }()
	header, wire, err := s.signAndCompress(r, entries)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, r.url, http.NoBody)
	if err != nil {
		return nil, err
	}
	req.Header, req.ContentLength = header, int64(wire.size())
	if req.ContentLength > 0 {
		req.GetBody = wire.open
		req.Body, _ = wire.open() // it cannot fail
	}
	resp, err := s.cfg.Client.Do(req)
	if err != nil {
		return nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	// A 200 whose body breaks off may be from a subscriber that died halfway.
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxResponse))
	return &response{resp.StatusCode, resp.Header, body}, err
}

// describe says what the subscriber answered, and what to do about it.
func (s sender) describe(resp *response) error {
	text := fmt.Sprintf("%d %s from %s", resp.status, http.StatusText(resp.status), iri.Public(s.cfg.URL))
	said := string(resp.body)
	if sdshare.IsHTML(resp.header.Get("Content-Type")) {
		said = textOfPage(said)
	}
	said = strings.Join(strings.Fields(s.cfg.Redact(said+" "+resp.header.Get(sdshare.ReasonHeader))), " ")
	if said != "" {
		text += fmt.Sprintf(": %.*q", maxExcerpt, said)
	}
	switch status := resp.status; {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		text += "; check auth and headers"
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed:
		text += "; check url"
	case status/100 == 3:
		text += fmt.Sprintf("; redirects are not followed, so if %q is right, set url to it", s.cfg.Redact(iri.Public(resp.header.Get("Location"))))
	}
	return errors.New(text)
}

// textOfPage returns what a person would read on an error page.
func textOfPage(page string) string {
	root, _ := html.Parse(strings.NewReader(page)) // fails only on absurd nesting
	if root == nil {
		return page
	}
	var text strings.Builder
	for n := range root.Descendants() {
		if in := n.Parent.Data; n.Type == html.TextNode && in != "style" && in != "script" {
			text.WriteString(n.Data + " ")
		}
	}
	return text.String()
}
