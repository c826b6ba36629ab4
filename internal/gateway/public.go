package gateway

import (
	"net/http"

	"github.com/sdgate/sdgate/internal/feeds"
	"github.com/sdgate/sdgate/internal/receiver"
)

// Handler returns the routes of the public port: the push endpoint and the pull feeds.
func (g *Gateway) Handler() http.Handler {
	mux := http.NewServeMux()
	push := func(w http.ResponseWriter, r *http.Request) { g.currentReceiver().ServeHTTP(w, r) }
	mux.HandleFunc("POST /push/{collection}", push)
	mux.HandleFunc("POST /push/{collection}/{$}", push)
	pull := feeds.Handler(g.conn, g.Config, g.refilling, g.env.DataDir, g.logger)
	mux.Handle("/sdshare", pull)
	mux.Handle("/sdshare/", pull)

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Until the store has been read, a collection with a broken definition would look unknown.
		if g.currentReceiver() == nil {
			w.Header().Set("Retry-After", "1")
			http.Error(w, "not ready: "+textOf(g.Ready()), http.StatusServiceUnavailable)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

func (g *Gateway) refilling(collection string) bool {
	status := g.currentReceiver().Status(collection)
	return status != nil && status.Warning != ""
}

// currentReceiver returns nil until the first configuration is in force, and without the server role.
func (g *Gateway) currentReceiver() *receiver.Receiver {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.receiver
}
