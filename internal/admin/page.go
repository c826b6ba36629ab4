package admin

import (
	"cmp"
	"embed"
	"net/http"
)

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
