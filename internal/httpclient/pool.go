package httpclient

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync/atomic"
)

// pool is a set of connections, all of which are left once a request has timed out.
//
// net/http keeps an HTTP/2 connection whatever becomes of its requests, so one that a firewall has
// forgotten would get every retry. It cannot be closed while other requests use it.
type pool struct {
	template *http.Transport // which makes no request itself
	current  atomic.Pointer[http.Transport]
}

func newPool(template *http.Transport) *pool {
	p := &pool{template: template}
	p.current.Store(template.Clone())
	return p
}

func (p *pool) RoundTrip(req *http.Request) (*http.Response, error) {
	used := p.current.Load()
	resp, err := used.RoundTrip(req)
	if err != nil {
		p.failed(req.Context(), used)
		return nil, err
	}
	resp.Body = watchedBody{resp.Body, func() { p.failed(req.Context(), used) }}
	return resp, nil
}

// failed takes in an error of a request. Connections that are still busy close when they have idled.
func (p *pool) failed(request context.Context, used *http.Transport) {
	if request.Err() != nil {
		p.current.CompareAndSwap(used, p.template.Clone())
		used.CloseIdleConnections()
	}
}

func (p *pool) CloseIdleConnections() { p.current.Load().CloseIdleConnections() }

type watchedBody struct {
	io.ReadCloser
	failed func()
}

func (b watchedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		b.failed()
	}
	return n, err
}
