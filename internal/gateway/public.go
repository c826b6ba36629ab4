package gateway

import (
	"log/slog"
	"net/http"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/config"
	"github.com/sdgate/sdgate/internal/feeds"
	"github.com/sdgate/sdgate/internal/receiver"
)

// public is what a replica with the server role offers: the push endpoint and the pull feeds.
type public struct {
	http.ServeMux
	receiver *receiver.Receiver
}

func newPublic(env config.Env, conn *bridge.Conn, current *current, logger *slog.Logger) *public {
	store := current.Get().store
	p := &public{receiver: receiver.New(env, conn, store, logger)}
	for _, method := range []string{http.MethodPost, http.MethodPut} {
		p.Handle(method+" /push/{collection}", p.receiver)
		p.Handle(method+" /push/{collection}/{$}", p.receiver)
	}
	pull := feeds.Handler(conn, store, current.config, env.DataDir, logger)
	p.Handle("/sdshare", pull)
	p.Handle("/sdshare/", pull)
	return p
}

// ServeHTTP serves the public port. Until the store has been read it answers 503, since a
// collection with a broken definition would look unknown.
func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if public := g.current.Get().public; public != nil {
		public.ServeHTTP(w, r)
		return
	}
	w.Header().Set("Retry-After", "1")
	http.Error(w, "not ready: "+textOf(g.Ready()), http.StatusServiceUnavailable)
}
