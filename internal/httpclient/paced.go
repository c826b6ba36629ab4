package httpclient

import (
	"context"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"
)

// pacer is one client's use of a limiter, which other clients may share.
type pacer struct {
	limiter  *Limiter // or nil
	reserved atomic.Pointer[turn]
}

// Limit has each request wait for its turn, also one that follows a redirect or a challenge. Call it
// before the first.
func (c *Client) Limit(l *Limiter) { c.pacer.limiter = l }

// Reserve waits for a turn, which the client's next request then has. Call done after that
// request, or if none is made.
func (c *Client) Reserve(ctx context.Context) (done func(), err error) {
	t, err := c.pacer.limiter.wait(ctx)
	if err != nil {
		return nil, err
	}
	c.pacer.reserved.Store(t)
	return func() {
		c.pacer.reserved.CompareAndSwap(t, nil)
		t.end()
	}, nil
}

type checkKey struct{}

// WithCheck has check called just before each request of a context is made, after any wait for a
// turn or a token. Its error ends the request.
func WithCheck(ctx context.Context, check func() error) context.Context {
	return context.WithValue(ctx, checkKey{}, check)
}

// paced is the last step before the connections.
type paced struct {
	*pacer
	next *pool
}

func (p paced) RoundTrip(req *http.Request) (*http.Response, error) {
	return p.send(req, func() error { return nil })
}

// send calls prepare once it is the request's turn, for what may go stale during a wait.
func (p paced) send(req *http.Request, prepare func() error) (*http.Response, error) {
	ctx, end, err := p.await(req.Context())
	defer end()
	if err == nil {
		err = prepare()
	}
	if check, ok := ctx.Value(checkKey{}).(func() error); ok && err == nil {
		err = check()
	}
	if err == nil {
		return p.next.RoundTrip(req.WithContext(ctx))
	}
	if req.Body != nil {
		_ = req.Body.Close() // as RoundTripper requires
	}
	return nil, err
}

// await returns the context of a request whose turn has come. net/http repeats a GET by itself if a
// connection breaks, so that waits for another.
func (p *pacer) await(ctx context.Context) (_ context.Context, end func(), err error) {
	if p.limiter == nil {
		return ctx, func() {}, nil
	}
	first, err := p.take(ctx)
	if err != nil {
		return ctx, func() {}, err
	}
	var current atomic.Pointer[turn]
	var written atomic.Bool
	current.Store(first)
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		WroteHeaders: func() {
			written.Store(true)
			time.AfterFunc(transitTime, current.Load().end)
		},
		GetConn: func(string) {
			if !written.Swap(false) {
				return
			}
			if next, err := p.take(ctx); err == nil { // or else the request has ended
				current.Store(next)
			}
		},
	}), func() { current.Load().end() }, nil
}

func (p *pacer) take(ctx context.Context) (*turn, error) {
	if t := p.reserved.Swap(nil); t != nil {
		return t, nil
	}
	if timeout, ok := ctx.Value(timeoutKey{}).(*Timeout); ok {
		timeout.Stop()
		defer timeout.Restart()
	}
	return p.limiter.wait(ctx)
}
