package admin

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/sdgate/sdgate/internal/config"
	"github.com/sdgate/sdgate/internal/gateway"
	"github.com/sdgate/sdgate/internal/httpstream"
)

// addReads adds the routes that show data, and so need the token as actions do.
func addReads(mux *http.ServeMux, op *gateway.Operator, env config.Env) {
	mux.HandleFunc("GET /api/v1/lookup", authorize(env, aboutResource(func(r *http.Request, uri string) (gateway.Lookup, error) {
		return op.Lookup(r.Context(), uri)
	})))
	mux.HandleFunc("GET /api/v1/history", authorize(env, aboutResource(func(r *http.Request, uri string) (gateway.History, error) {
		period, err := parsePeriod(r.URL.Query(), time.Now())
		if err != nil {
			return gateway.History{}, err
		}
		return op.History(r.Context(), uri, period)
	})))
	mux.HandleFunc("GET /api/v1/backup", authorize(env, func(w http.ResponseWriter, r *http.Request) {
		out := stream(w, "application/octet-stream")
		if err := op.Backup(r.Context(), out); err != nil && out.Began {
			_ = http.NewResponseController(w).Flush() // the file says why, but not every caller reads that
			panic(http.ErrAbortHandler)
		} else if err != nil {
			writeError(w, err)
		}
	}))
}

func aboutResource[T gateway.Lookup | gateway.History](find func(r *http.Request, uri string) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		uri := strings.Trim(r.URL.Query().Get("uri"), " \t\r\n")
		if uri == "" {
			writeError(w, fmt.Errorf("%w: uri is required", errBadRequest))
		} else if found, err := find(r, uri); err != nil {
			writeError(w, err)
		} else {
			writeJSON(w, http.StatusOK, found)
		}
	}
}

func stream(w http.ResponseWriter, mediaType string) *httpstream.Writer {
	setHeaders(w, mediaType)
	return &httpstream.Writer{To: w}
}
