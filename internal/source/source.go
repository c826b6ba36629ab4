// Package source is the SDShare client. It reads a server's feeds, fragments and snapshots,
// and says what they mean. What to fetch and when is left to package poller.
package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/sdgate/sdgate/internal/httpclient"
	"github.com/sdgate/sdgate/internal/iri"
	"github.com/sdgate/sdgate/internal/retry"
	"github.com/sdgate/sdgate/internal/sdshare"
)

// Config says where a source is, and how far it is believed.
type Config struct {
	URL    string   // an overview, collection or fragments feed
	Select string   // which collection of an overview
	Types  []string // media types to prefer

	Client  *http.Client
	Timeout time.Duration       // for one feed page or fragment
	Redact  func(string) string // if set, removes secrets from what the source says

	NotFoundDeletes bool
	MaxPageBytes    int64
	MaxXMLDepth     int
}

// Source is one collection on a server. Only Fetch is safe for concurrent use.
type Source struct {
	Config
	Direct bool // URL was found to be the fragments feed itself

	feeds       *feeds // nil until they are found, and after a failed walk
	validators  validators
	capping     capping
	opaqueLinks bool  // a next link takes no since
	unfinished  *Walk // which goes on from the page that failed

	offset    atomic.Int64 // of its clock from ours
	notBefore atomic.Int64 // when it may be asked again, in Unix nanoseconds
}

// New returns a source, and makes no request.
func New(cfg Config) *Source {
	if cfg.Redact == nil {
		cfg.Redact = func(s string) string { return s }
	}
	return &Source{Config: cfg}
}

// ID is the same for as long as the same collection is polled, and shows no secret.
func (s *Source) ID() string { return hash(s.URL, s.Select).String() }

// statusError is an answer other than the one hoped for.
type statusError struct {
	status  int
	wait    time.Duration // from Retry-After
	horizon time.Time
	unasked bool // this request was kept back, for an earlier one's answer
}

func (e *statusError) Error() string {
	if e.unasked {
		return "the source has asked to wait, with Retry-After"
	}
	text := fmt.Sprintf("%d %s", e.status, http.StatusText(e.status))
	if e.status == http.StatusUnauthorized || e.status == http.StatusForbidden {
		text += "; check poll.auth and poll.headers, which go only to the origin of poll.url"
	}
	return text
}

// checkStatus returns an error unless a response holds what was asked for.
func checkStatus(resp *http.Response) error {
	if resp.StatusCode == http.StatusOK || resp.StatusCode == http.StatusNonAuthoritativeInfo {
		return nil
	}
	_, _ = io.CopyN(io.Discard, resp.Body, 16<<10)                                 // a short body read to its end keeps the connection alive
	horizon, _ := time.Parse(time.RFC3339, resp.Header.Get(sdshare.HorizonHeader)) // zero if there is none
	return &statusError{resp.StatusCode, retry.Asked(resp.Header), horizon, false}
}

// StatusOf returns the HTTP status that caused an error, or zero.
func StatusOf(err error) int {
	if e, ok := errors.AsType[*statusError](err); ok {
		return e.status
	}
	return 0
}

// IsLimited reports whether an error is a rate limit, or otherwise asks to wait.
func IsLimited(err error) bool {
	return StatusOf(err) == http.StatusTooManyRequests || AskedWait(err) > 0
}

// HorizonOf returns the earliest since that a gateway takes, if it refused an earlier one.
func HorizonOf(err error) time.Time {
	if e, ok := errors.AsType[*statusError](err); ok && e.status == http.StatusGone {
		return e.horizon
	}
	return time.Time{}
}

// AskedWait returns the wait that the source asked for along with an error, or zero.
func AskedWait(err error) time.Duration {
	if e, ok := errors.AsType[*statusError](err); ok {
		return e.wait
	}
	return 0
}

// requestError names the request that failed, and holds no secret.
type requestError struct {
	text  string
	cause error
}

func (e *requestError) Error() string { return e.text }
func (e *requestError) Unwrap() error { return e.cause }

func (s *Source) failed(address string, err error) error {
	err = httpclient.Cause(err)
	cause := s.Redact(err.Error())
	if errors.Is(err, context.DeadlineExceeded) {
		cause = fmt.Sprintf("no complete answer within %s (poll.timeout)", s.Timeout)
	} else if errors.Is(err, io.ErrUnexpectedEOF) {
		cause = "the response is cut off"
	}
	return &requestError{fmt.Sprintf("GET %s: %s", iri.Public(address), cause), err}
}

func (s *Source) timed(ctx context.Context) (_ context.Context, cancel func()) {
	ctx, _, cancel = httpclient.WithTimeout(ctx, s.Timeout, context.DeadlineExceeded)
	return ctx, cancel
}

// get sends a request and gives the response to read. The context bounds both.
func (s *Source) get(ctx context.Context, address string, header http.Header, read func(*http.Response) error) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return s.failed(address, err)
	}
	if wait := time.Until(time.Unix(0, s.notBefore.Load())); wait > 0 {
		return s.failed(address, &statusError{status: http.StatusTooManyRequests, wait: wait, unasked: true})
	}
	req.Header = header
	header.Set("Cache-Control", "no-cache")
	resp, err := s.Client.Do(req)
	if limited, ok := errors.AsType[*httpclient.WaitError](err); ok {
		err = &requestError{limited.Error(), &statusError{status: http.StatusTooManyRequests, wait: limited.Wait}}
	} else if err == nil {
		defer func() { _ = resp.Body.Close() }()
		err = read(resp)
	}
	if err == nil {
		return nil
	}
	if StatusOf(err) == http.StatusTooManyRequests {
		s.holdOff(err)
	}
	return s.failed(address, httpclient.WithCause(ctx, err))
}

// holdOff keeps every request back for as long as an answer asked.
func (s *Source) holdOff(err error) {
	if wait := AskedWait(err); wait > 0 {
		s.notBefore.Store(max(s.notBefore.Load(), time.Now().Add(wait).UnixNano()))
	}
}

// EndWait lets requests go out, whatever the source has asked.
func (s *Source) EndWait() { s.notBefore.Store(0) }

// addressOf returns where a response came from, after any redirects.
func addressOf(resp *http.Response) string {
	u := *resp.Request.URL
	u.User, u.Fragment = nil, ""
	return u.String()
}

// limitedBody returns a response's body, which fails past limit bytes. They are counted
// after decompression. See isTooLarge.
func limitedBody(resp *http.Response, limit int64) io.Reader {
	if resp.ContentLength > limit {
		limit = 0 // refuse it at its first byte
	}
	return http.MaxBytesReader(nil, resp.Body, limit)
}

func isTooLarge(err error) bool {
	_, ok := errors.AsType[*http.MaxBytesError](err)
	return ok
}
