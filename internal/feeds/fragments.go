package feeds

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/sdshare"
	"github.com/sdgate/sdgate/internal/xtm"
)

const pageSize = 500

// fragmentsFeed lists the log from since on, oldest first. A page starts after a position,
// and a resource that changes moves to the log's end, so a walk skips nothing.
func (q *request) fragmentsFeed() error {
	since, after, err := parseQuery(q.r.URL.RawQuery)
	if err != nil {
		http.Error(q.w, err.Error(), http.StatusBadRequest)
		return nil
	}
	end, err := q.log.End(q.ctx)
	if err != nil || !acceptsFeed(q.w, q.r) || !isModified(q.w, q.r, token(end)) {
		return err
	}
	feed := newFeed(q.r, q.log.ID()+":fragments", "Changes to "+q.name, dateOf(end))
	if err := q.fillPage(feed, since, after); err != nil {
		return err
	}
	if feed.Prefix == "" {
		recent, err := q.log.Recent(q.ctx, end)
		if err != nil {
			return err
		} else if recent != nil {
			feed.Prefix = recent.Prefix
		}
	}
	writeFeed(q.w, feed)
	return nil
}

// fillPage is over before the page is sent, so that a slow client holds up no other.
func (q *request) fillPage(feed *sdshare.Feed, since time.Time, after bridge.Position) (err error) {
	if err := q.pages.Acquire(q.ctx, 1); err != nil {
		return err
	}
	defer q.pages.Release(1)
	after, err = q.pageStart(since, after)
	if err != nil {
		return err
	}
	reader := q.log.Headers(after)
	defer reader.Close()
	for n := 0; ; n++ {
		f, err := reader.Next(q.ctx, 0)
		if f == nil {
			return err
		}
		// A page has one prefix.
		if n == pageSize || n > 0 && f.Prefix != feed.Prefix {
			feed.Next = nextLink(since, after)
			return nil
		}
		feed.AddChange(f, "fragments/"+f.Key().String())
		feed.Prefix, after = f.Prefix, f.Position
	}
}

// pageStart starts the walk again if its position is not part of the log any more.
func (q *request) pageStart(since time.Time, after bridge.Position) (bridge.Position, error) {
	if after.Log != "" {
		if err := q.log.Verify(q.ctx, after); !errors.Is(err, bridge.ErrLost) {
			return after, err
		}
	}
	if since.IsZero() {
		return bridge.Position{}, nil
	}
	return q.log.Seek(q.ctx, since)
}

func token(p bridge.Position) string {
	return fmt.Sprintf("%s-%d-%d", p.Log, p.Sequence, max(p.Logged.UnixNano(), 0))
}

func nextLink(since time.Time, after bridge.Position) string {
	query := url.Values{"after": {token(after)}}
	if !since.IsZero() {
		query.Set("since", since.UTC().Format(time.RFC3339Nano))
	}
	return "fragments?" + query.Encode()
}

func parseQuery(raw string) (since time.Time, after bridge.Position, err error) {
	// Clients rarely escape the + of a zone.
	query, err := url.ParseQuery(strings.ReplaceAll(raw, "+", "%2B"))
	if err != nil {
		return since, after, fmt.Errorf("the query cannot be read: %w", err)
	}
	if text := strings.ToUpper(strings.TrimSpace(query.Get("since"))); text != "" {
		if len(text) > 10 && (text[10] == ' ' || text[10] == '+') {
			text = text[:10] + "T" + text[11:]
		}
		since, err = time.Parse(time.RFC3339, text)
		if err != nil {
			return since, after, fmt.Errorf("since is %.50q, and must be a time with a zone, such as 2024-05-17T12:00:00Z", query.Get("since"))
		}
	}
	if text := query.Get("after"); text != "" {
		var logged int64
		if _, err := fmt.Sscanf(strings.ReplaceAll(text, "-", " "), "%s %d %d", &after.Log, &after.Sequence, &logged); err != nil {
			return since, after, errors.New("after must be as a next link gave it")
		}
		after.Logged = time.Unix(0, logged)
	}
	return since, after, nil
}

// fragment serves a resource as it is now.
func (q *request) fragment() (err error) {
	var f *bridge.Fragment
	if key := (bridge.Key{}); key.UnmarshalText([]byte(q.r.PathValue("key"))) == nil {
		f, err = q.log.Get(q.ctx, key)
		if err != nil {
			return err
		}
	}
	if f == nil {
		http.Error(q.w, "no such fragment; if it was listed, its identifiers have changed, and it is listed again", http.StatusNotFound)
		return nil
	}
	if negotiate(q.w, q.r, aliasesOf(f.MediaType)...) == "" || !isModified(q.w, q.r, token(f.Position)) {
		return nil
	}
	q.w.Header().Set("Content-Type", withCharset(f.MediaType))
	body := sdshare.PulledBody(f)
	if len(body) == 0 && sdshare.SyntaxOf(f.MediaType).IsXML() {
		q.w.WriteHeader(http.StatusNoContent) // XML of an unknown kind has no empty document
	}
	_, _ = q.w.Write(body) // the client has left
	return nil
}

// aliasesOf returns the types by which a client may ask for one.
func aliasesOf(mediaType string) []string {
	switch syntax := sdshare.SyntaxOf(mediaType); {
	case syntax == sdshare.NTriples:
		return []string{sdshare.NTriplesType, "application/n-triples"}
	case mediaType == sdshare.XTMType:
		return []string{sdshare.XTMVersionType(xtm.V10), sdshare.XTMVersionType(xtm.V20), sdshare.XTMVersionType(xtm.V21), "application/xml"}
	case syntax.IsXML():
		return []string{mediaType, "application/xml"}
	}
	return []string{mediaType}
}

func withCharset(mediaType string) string {
	if sdshare.SyntaxOf(mediaType) == sdshare.Binary {
		return mediaType
	}
	return mediaType + "; charset=utf-8"
}
