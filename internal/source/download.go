package source

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/sdgate/sdgate/internal/httpclient"
	"github.com/sdgate/sdgate/internal/iri"
	"github.com/sdgate/sdgate/internal/retry"
	"github.com/sdgate/sdgate/internal/sdshare"
)

// maxChunkTries is how often a chunk may answer 202 or 429 before the download starts over.
const maxChunkTries = 10

// BuildingBackoff is how long to wait for a snapshot that answers 202.
var BuildingBackoff = retry.Backoff{First: time.Second, Last: 30 * time.Second}

// Offer is a snapshot, as the snapshots feed lists it.
type Offer struct {
	link   sdshare.Link
	Taken  time.Time // by the source's clock; zero if its date cannot be read
	Prefix string

	onDemand bool // it is dated now, so it is made when it is asked for
}

var errEarlier = errors.New("a cache may be serving an earlier snapshot than the one that is listed, so it is not read until that copy has expired")

// NewestSnapshot returns nil if the source offers none. The feeds must have been found.
func (s *Source) NewestSnapshot(ctx context.Context) (*Offer, error) {
	address := s.feeds.snapshots
	if address == "" {
		return nil, nil
	}
	first, err := s.page(ctx, address, http.Header{})
	if err != nil {
		return nil, err
	}
	entries, err := s.entries(ctx, address, first)
	if err != nil || len(entries) == 0 {
		return nil, err
	}
	newest := slices.MaxFunc(entries, func(a, b sdshare.Entry) int { return a.Updated.Compare(b.Updated) })
	o := &Offer{Taken: newest.Updated, Prefix: first.Prefix, onDemand: first.now.Sub(newest.Updated) <= SettleAfter}
	if o.Taken.After(first.now) {
		o.Taken = first.now
	}

	var found bool
	o.link, found = newest.Link(sdshare.ChunkedSnapshot)
	if !found {
		o.link, found = newest.DataLink(sdshare.SnapshotLink, s.Types)
	}
	if !found {
		return nil, fmt.Errorf("feed %s: its newest entry has no link to a snapshot", iri.Public(address))
	}
	if o.Prefix == "" {
		// Local ids must resolve as they do in the fragments feed.
		p, err := s.page(ctx, withSince(s.feeds.fragments, first.now), http.Header{})
		if err != nil {
			return nil, err
		}
		o.Prefix = cmp.Or(p.Prefix, iri.Public(s.feeds.collection))
	}
	return o, nil
}

// IsBuilding reports whether an error is a snapshot's 202.
func IsBuilding(err error) bool { return StatusOf(err) == http.StatusAccepted }

// Download reads an offer into a snapshot. It is unframed if a cut in some document would
// have gone unnoticed. The total of progress is zero if it is unknown.
func (s *Source) Download(ctx context.Context, o *Offer, into *sdshare.Snapshot, progress func(read, total int64)) (unframed bool, err error) {
	d := &download{Source: s, offer: o, snapshot: into, progress: progress}
	err = d.all(ctx, o)
	return d.unframed, err
}

type download struct {
	*Source
	offer    *Offer
	snapshot *sdshare.Snapshot
	progress func(read, total int64)

	read, total int64
	unframed    bool
}

func (d *download) all(ctx context.Context, o *Offer) error {
	if o.link.Rel != sdshare.ChunkedSnapshot {
		return d.document(ctx, o.link, true)
	}
	first, err := d.page(ctx, o.link.URL, http.Header{})
	if err != nil {
		return err
	}
	chunks, err := d.entries(ctx, o.link.URL, first)
	if err != nil {
		return err
	}
	for _, chunk := range chunks {
		link, found := chunk.DataLink(sdshare.SnapshotComponent, d.Types)
		if !found {
			return fmt.Errorf("feed %s: entry %.100q has no link to a chunk", iri.Public(o.link.URL), chunk.ID)
		}
		err := d.document(ctx, link, false)
		for try := 1; (IsBuilding(err) || IsLimited(err)) && d.read > 0 && try < maxChunkTries; try++ {
			err = retry.Sleep(ctx, max(BuildingBackoff.After(try), AskedWait(err)))
			if err == nil {
				err = d.document(ctx, link, false)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// document may take any time, as long as the source is never silent for the timeout.
func (d *download) document(ctx context.Context, link sdshare.Link, isWhole bool) error {
	ctx, idle, cancel := httpclient.WithTimeout(ctx, d.Timeout, fmt.Errorf("nothing came for %s (poll.timeout)", d.Timeout))
	defer cancel()

	return d.get(ctx, link.URL, http.Header{"Accept": {sdshare.Accept(link.Type)}}, func(resp *http.Response) error {
		if err := checkStatus(resp); err != nil {
			return err
		}
		if err := d.checkAge(resp.Header); err != nil {
			return err
		}
		if isWhole {
			d.total = max(resp.ContentLength, 0)
		}
		body, packed, err := sdshare.Unpack(bufio.NewReaderSize(&idleTimeoutReader{d, resp.Body, idle}, 64<<10))
		if err != nil {
			return err
		}
		start, err := body.Peek(256)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		contentType, mediaType := resp.Header.Get("Content-Type"), snapshotType(link.Type, resp, start)
		if !sdshare.SyntaxOf(mediaType).IsXML() {
			// No bytes are valid too, so the response has to vouch for itself.
			if sdshare.IsHTML(contentType) {
				return errors.New("got an HTML page in place of the snapshot")
			}
			d.unframed = d.unframed || httpclient.EndsByClosing(resp) && !packed
		}
		return d.snapshot.Add(body, mediaType, d.baseOf(resp, nil), d.xmlOptions(contentType))
	})
}

// checkAge guards against a copy of an earlier snapshot at the same address. One that is made on
// demand is as old as its copy, but the date of any other cannot be told.
func (d *download) checkAge(h http.Header) error {
	stale := copyOf(h, time.Now()).oldest()
	made := time.Now().Add(time.Duration(d.offset.Load()) - stale)
	modified, _ := http.ParseTime(h.Get("Last-Modified")) // zero if there is none
	switch {
	case stale == 0 || !made.Before(d.offer.Taken) || d.offer.Taken.Sub(modified) <= SettleAfter:
	case d.offer.onDemand:
		d.offer.Taken = made
	default:
		return errEarlier
	}
	return nil
}

type idleTimeoutReader struct {
	*download
	body io.Reader
	idle *httpclient.Timeout
}

func (w *idleTimeoutReader) Read(p []byte) (int, error) {
	w.idle.Restart()
	n, err := w.body.Read(p)
	w.idle.Stop()
	w.read += int64(n)
	w.progress(w.read, w.total)
	return n, err
}
