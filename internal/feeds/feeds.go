// Package feeds serves collections to ordinary SDShare clients.
//
// Every link is relative and leads only downward, so a proxy may put the feeds under any path.
package feeds

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/gzhttp"
	"golang.org/x/sync/semaphore"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/config"
	"github.com/sdgate/sdgate/internal/sdshare"
	"github.com/sdgate/sdgate/state"
)

// These bound the memory that readers of the log may take.
const (
	maxPages     = 64
	maxSnapshots = 8
)

type server struct {
	conn       *bridge.Conn
	store      *state.Store
	config     func() *config.Config
	scratchDir string
	logger     *slog.Logger

	pages, snapshots *semaphore.Weighted
}

// Handler returns the routes under /sdshare. current gives the configuration in force.
func Handler(conn *bridge.Conn, store *state.Store, current func() *config.Config, scratchDir string, logger *slog.Logger) http.Handler {
	s := &server{conn, store, current, scratchDir, logger, semaphore.NewWeighted(maxPages), semaphore.NewWeighted(maxSnapshots)}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /sdshare", s.overview)
	mux.HandleFunc("GET /sdshare/{$}", s.overview)
	for route, serve := range map[string]func(*request) error{
		"":                 (*request).collectionFeed,
		"/{$}":             (*request).collectionFeed,
		"/fragments":       (*request).fragmentsFeed,
		"/fragments/{key}": (*request).fragment,
		"/snapshots":       (*request).snapshotsFeed,
		"/snapshot":        (*request).snapshot,
	} {
		mux.Handle("GET /sdshare/{collection}"+route, s.guard(serve))
	}
	return gzhttp.GzipHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A fragment may be HTML or SVG from anyone. A browser must run none of it.
		w.Header().Set("Content-Security-Policy", "sandbox; default-src 'none'")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "private, no-cache")
		w.Header().Add("Vary", "Accept, User-Agent")
		mux.ServeHTTP(w, r)
	}))
}

// request is a request for something of a collection that the caller may read.
type request struct {
	*server
	w    http.ResponseWriter
	r    *http.Request
	ctx  context.Context
	name string
	log  *bridge.Log
}

// guard answers 503 if serve returns an error, which it may do only before it has written.
func (s *server) guard(serve func(*request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		name := r.PathValue("collection")
		switch access := s.config().Collections[name].Serve; {
		case access == nil:
			http.Error(w, fmt.Sprintf("no collection %.100q is served here", name), http.StatusNotFound)
			return
		case !access.Allows(r):
			config.Challenge(w)
			return
		}
		log, err := s.conn.Log(r.Context(), name)
		q := &request{s, w, r, r.Context(), name, log}
		if err == nil {
			err = q.keepToEdition()
		}
		if err == nil {
			err = q.refuseRestored()
		}
		if err == nil {
			err = serve(q)
		}
		if err != nil {
			w.Header().Del("ETag")
			w.Header().Set("Retry-After", "1")
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	}
}

// refuseRestored refuses later changes too, since a client would never ask for what lies before those.
func (q *request) refuseRestored() error {
	restore, err := q.log.LastRestore(q.ctx)
	if restore.Held {
		return errors.New("the collection was restored from a backup, and has not caught up yet")
	}
	return err
}

// relativeLink returns a link to what lies under the request's path.
func relativeLink(r *http.Request, name string) string {
	if strings.HasSuffix(r.URL.Path, "/") {
		return "./" + name
	}
	return path.Base(r.URL.Path) + "/" + name
}

func newFeed(r *http.Request, id, title string, updated time.Time) *sdshare.Feed {
	self := strings.TrimSuffix(relativeLink(r, ""), "/")
	if query := r.URL.Query().Encode(); query != "" {
		self += "?" + query
	}
	return &sdshare.Feed{ID: "urn:sdgate:" + id, Title: title, Updated: updated, Self: self}
}

func (s *server) overview(w http.ResponseWriter, r *http.Request) {
	collections := s.config().Collections
	feed := newFeed(r, "overview", "Collections", time.Now())
	var shown []string
	for _, name := range slices.Sorted(maps.Keys(collections)) {
		if access := collections[name].Serve; access != nil && access.Allows(r) {
			feed.AddFeed(name, sdshare.CollectionFeed, relativeLink(r, name))
			shown = append(shown, name)
		}
	}
	if acceptsFeed(w, r) && isModified(w, r, shown...) {
		writeFeed(w, feed)
	}
}

func (q *request) collectionFeed() error {
	end, err := q.log.End(q.ctx)
	if err != nil || !acceptsFeed(q.w, q.r) || !isModified(q.w, q.r, token(end)) {
		return err
	}
	feed := newFeed(q.r, q.log.ID()+":collection", q.name, dateOf(end))
	feed.AddFeed("Changes to "+q.name, sdshare.FragmentsFeed, relativeLink(q.r, "fragments"))
	feed.AddFeed("Snapshots of "+q.name, sdshare.SnapshotsFeed, relativeLink(q.r, "snapshots"))
	writeFeed(q.w, feed)
	return nil
}

func writeFeed(w http.ResponseWriter, feed *sdshare.Feed) {
	w.Header().Set("Content-Type", sdshare.FeedType)
	_, _ = w.Write(feed.Bytes()) // the client has left
}
