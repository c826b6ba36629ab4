// Package admin is the admin port: probes, the status in all its forms, and actions.
package admin

import (
	"encoding/json"
	"io"
	"net/http"

	"github.com/sdgate/sdgate/internal/config"
	"github.com/sdgate/sdgate/internal/gateway"
)

// Handler returns the routes of the admin port.
func Handler(g *gateway.Gateway, env config.Env, version string) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := g.Ready(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	})
	mux.HandleFunc("GET /api/v1/status", func(w http.ResponseWriter, r *http.Request) {
		writeJSON(w, http.StatusOK, g.Status(r.Context()))
	})
	mux.Handle("GET /metrics", metricsHandler(g, version))
	addActions(mux, g.Operator(), newGuard(env))
	addPage(mux)
	return mux
}

func writeJSON[T Reply | gateway.Status | gateway.Lookup](w http.ResponseWriter, status int, value T) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(value) // the caller has left
}
