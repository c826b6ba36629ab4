package feeds

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/httpstream"
	"github.com/sdgate/sdgate/internal/sdshare"
)

// snapshotLinks returns the syntaxes in which a collection of this type has a snapshot.
func snapshotLinks(mediaType string) (links []sdshare.Link) {
	switch syntax := sdshare.SyntaxOf(mediaType); {
	case syntax == sdshare.XTM:
		// Its version is known only once it has been assembled.
		return []sdshare.Link{{Type: sdshare.XTMType, URL: "snapshot?syntax=xtm"}}
	case !syntax.IsRDF():
		return nil
	}
	for _, c := range conversions {
		links = append(links, sdshare.Link{Type: c.mediaType, URL: "snapshot?syntax=" + c.name})
	}
	if sdshare.SyntaxOf(mediaType) != sdshare.RDFXML {
		links[0], links[1] = links[1], links[0] // N-Triples can say all that such a fragment can
	}
	return links
}

// kind returns the collection's prefix and media type, going by a recent fragment. A
// deletion may be of any type, so it counts only if no other is near either end of the log.
func (q *request) kind(end bridge.Position) (prefix, mediaType string, err error) {
	recent, err := q.log.Recent(q.ctx, end)
	if recent == nil {
		return "", "", err
	}
	reader := q.log.Headers(bridge.Position{})
	defer reader.Close()
	for n := 0; recent.Deleted && n < pageSize; n++ {
		f, err := reader.Next(q.ctx, 0)
		if f == nil {
			return recent.Prefix, recent.MediaType, err
		} else if !f.Deleted {
			recent = f
		}
	}
	return recent.Prefix, recent.MediaType, nil
}

// snapshotsFeed lists one snapshot, which is made when it is asked for. It is dated so that
// whatever it lacks has a later date in the fragments feed.
func (q *request) snapshotsFeed() error {
	date := time.Now().Add(-inFlight).Truncate(inFlight)
	q.seal()
	end, err := q.log.End(q.ctx)
	if !end.Logged.IsZero() && dateOf(end).After(date) {
		date = dateOf(end)
	}
	if err != nil || !acceptsFeed(q.w, q.r) || !isModified(q.w, q.r, token(end), date.UTC().String()) {
		return err
	}
	feed := newFeed(q.r, q.log.ID()+":snapshots", "Snapshots of "+q.name, date)
	prefix, mediaType, err := q.kind(end)
	if err != nil {
		return err
	}
	if links := snapshotLinks(mediaType); links != nil {
		feed.Prefix = prefix
		feed.AddSnapshot("Snapshot of "+q.name, links)
	}
	writeFeed(q.w, feed)
	return nil
}

func (q *request) snapshot() error {
	// A client would take whatever the log lacks for deleted.
	switch whole, err := q.store.Completeness(q.ctx, q.name, q.log); {
	case err != nil:
		return err
	case whole.Loading && q.config().Collections[q.name].Origin() != nil:
		q.w.Header().Set("Retry-After", "1")
		http.Error(q.w, "the collection's first load is not complete yet", http.StatusAccepted)
		return nil
	case whole.Lost:
		q.w.Header().Set("Retry-After", "60")
		http.Error(q.w, "the collection may be incomplete, until a resync or an operator shows that it is whole again", http.StatusAccepted)
		return nil
	}
	end, err := q.log.End(q.ctx)
	if err != nil {
		return err
	}
	prefix, stored, err := q.kind(end)
	if err != nil {
		return err
	}
	mediaType := q.chooseSyntax(stored)
	if mediaType == "" || !isModified(q.w, q.r, token(end), mediaType) {
		return nil
	}
	q.w.Header().Set("Content-Type", withCharset(mediaType))
	if q.r.Method == http.MethodHead {
		return nil
	}
	if !q.snapshots.TryAcquire(1) {
		return errors.New("too many snapshots are being sent")
	}
	defer q.snapshots.Release(1)

	client := &httpstream.Writer{To: q.w}
	out := bufio.NewWriterSize(client, 64<<10)
	if sdshare.SyntaxOf(mediaType) == sdshare.XTM {
		err = q.writeTopicMap(out, end, prefix, stored)
	} else {
		err = q.writeGraph(out, end, conversionTo(mediaType))
	}
	err = cmp.Or(err, q.ctx.Err())
	if err == nil {
		err = out.Flush()
	}
	if err != nil {
		q.abort(client, err)
	}
	return nil
}

// chooseSyntax returns the type to send. If there is none it answers, and returns "".
func (q *request) chooseSyntax(stored string) string {
	var offers []string
	for _, link := range snapshotLinks(stored) {
		if syntax := q.r.URL.Query().Get("syntax"); syntax == "" || link.URL == "snapshot?syntax="+syntax {
			offers = append(offers, aliasesOf(link.Type)...)
		}
	}
	if offers == nil {
		http.Error(q.w, "the collection has no such snapshot; its snapshots feed lists those that it has", http.StatusNotFound)
		return ""
	}
	switch chosen := negotiate(q.w, q.r, offers...); {
	case chosen != "" && sdshare.SyntaxOf(stored) == sdshare.XTM:
		return sdshare.XTMType
	case chosen == "application/xml":
		return sdshare.RDFXMLType
	default:
		return chosen
	}
}

// abort makes sure that no client takes a part of a snapshot for the whole.
func (q *request) abort(client *httpstream.Writer, cause error) {
	if q.ctx.Err() == nil {
		q.logger.Warn("cannot serve a snapshot", "collection", q.name, "error", cause)
	}
	if !client.Began {
		q.w.Header().Del("ETag")
		http.Error(q.w, fmt.Sprintf("cannot make the snapshot: %.500s", cause), http.StatusInternalServerError)
		return
	}
	breakOff(q.w)
}
