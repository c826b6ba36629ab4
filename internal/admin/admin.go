// Package admin is the admin port: probes, the status in all its forms, and actions.
package admin

import (
	"cmp"
	"embed"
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
	addActions(mux, g.Operator(), env)
	addReads(mux, g.Operator(), env)
	addPage(mux)
	return mux
}

// Answer is what a route may answer as one document of JSON.
type Answer interface {
	Reply | gateway.Status | gateway.Lookup | gateway.History
}

func setHeaders(w http.ResponseWriter, mediaType string) {
	w.Header().Set("Content-Type", mediaType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
}

func writeJSON[T Answer](w http.ResponseWriter, status int, value T) {
	setHeaders(w, "application/json")
	w.WriteHeader(status)
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(value) // the caller has left
}

//go:embed page
var pageFiles embed.FS

// pagePolicy lets the page load only its own files, and has the browser refuse to turn a
// string into markup, since much of what it shows was written by sources and subscribers.
const pagePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// addPage serves the status page at /. Its URLs are relative, so a proxy may put it below any folder.
func addPage(mux *http.ServeMux) {
	serve := func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", pagePolicy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-cache")
		http.ServeFileFS(w, r, pageFiles, "page/"+cmp.Or(r.PathValue("file"), "index.html"))
	}
	mux.HandleFunc("GET /{$}", serve)
	mux.HandleFunc("GET /page/{file}", serve)
}
