package feeds

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/sdgate/sdgate/bridge"
)

// walk is a client's way through the fragments feed. A next link carries all of it.
type walk struct {
	since time.Time
	after bridge.Position // the last entry of the page before

	// Two sequences: where the walk started, and where the log ended then.
	synced, began uint64
	sealed        bool // a page after the first has waited for a second to end
}

// mayMiss reports whether deletions that the client needs may have left the log. One that starts
// from the beginning needs only those that are logged after it began.
func (w walk) mayMiss(horizon bridge.Position) bool {
	switch {
	case w.after.Log == "" || w.after.Log != horizon.Log:
		return !w.since.IsZero() && w.since.Before(horizon.Logged)
	case w.since.IsZero():
		return horizon.Sequence > max(w.after.Sequence, w.began)
	}
	return horizon.Sequence > w.after.Sequence
}

func token(p bridge.Position) string {
	return fmt.Sprintf("%s-%d-%d", p.Log, p.Sequence, max(p.Logged.UnixNano(), 0))
}

func (w walk) nextLink() string {
	query := url.Values{"after": {token(w.after)}, "walk": {fmt.Sprintf("%d-%d", w.synced, w.began)}}
	if !w.since.IsZero() {
		query.Set("since", w.since.UTC().Format(time.RFC3339Nano))
	}
	if w.sealed {
		query.Set("sealed", "true")
	}
	return "fragments?" + query.Encode()
}

func parseQuery(raw string) (w walk, err error) {
	// Clients rarely escape the + of a zone.
	query, err := url.ParseQuery(strings.ReplaceAll(raw, "+", "%2B"))
	if err != nil {
		return w, fmt.Errorf("the query cannot be read: %w", err)
	}
	if text := strings.ToUpper(strings.TrimSpace(query.Get("since"))); text != "" {
		if len(text) > 10 && (text[10] == ' ' || text[10] == '+') {
			text = text[:10] + "T" + text[11:]
		}
		w.since, err = time.Parse(time.RFC3339, text)
		if err != nil {
			return w, fmt.Errorf("since is %.50q, and must be a time with a zone, such as 2024-05-17T12:00:00Z", query.Get("since"))
		}
	}
	if text := query.Get("after"); text != "" {
		var logged int64
		if _, err := fmt.Sscanf(strings.ReplaceAll(text, "-", " "), "%s %d %d", &w.after.Log, &w.after.Sequence, &logged); err != nil {
			return w, errors.New("after must be as a next link gave it")
		}
		w.after.Logged = time.Unix(0, logged)
		w.sealed = query.Has("sealed")
		// A link that lacks these errs on the safe side.
		synced, began, _ := strings.Cut(query.Get("walk"), "-")
		w.synced, _ = strconv.ParseUint(synced, 10, 64)
		w.began, _ = strconv.ParseUint(began, 10, 64)
	}
	return w, nil
}
