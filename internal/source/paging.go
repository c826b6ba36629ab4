package source

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/iri"
	"github.com/sdgate/sdgate/internal/retry"
	"github.com/sdgate/sdgate/internal/sdshare"
)

// ErrLoop means that a walk was ended because it would have gone on for ever.
var ErrLoop = errors.New("its next link leads in a loop, so later changes may be out of reach; the cursor is held")

// A feed with a new next link on every page is in a loop after this many pages in a row
// that are empty, or that repeat an earlier one. A few repeats prove nothing: a resource
// that changes often within one second can fill pages alone.
const (
	maxEmptyPages    = 1000
	maxRepeatedPages = 10
)

// A rate limit that asks for no more than this is waited out between two pages, a few times.
const (
	maxPageWait  = 10 * time.Second
	maxPageWaits = 3
)

// pager follows a feed's next links. After an error it can go on from the page that failed.
type pager struct {
	since time.Time
	next  string // the link that is yet to be followed, or "" at the end

	visited         map[string]bool
	contents        map[bridge.Key]bool
	empty, repeated int
}

func newPager(address string, first page, since time.Time) *pager {
	p := &pager{since: since, visited: map[string]bool{}, contents: map[bridge.Key]bool{}}
	p.pass(address, first)
	return p
}

func (p *pager) pass(address string, read page) {
	p.visited[address], p.next = true, read.Next
	switch sum := fingerprint(read.Entries); {
	case len(read.Entries) == 0:
		p.empty++
	case p.contents[sum]:
		p.repeated++
	default:
		p.contents[sum], p.empty, p.repeated = true, 0, 0
	}
}

// follow gives each the pages that are left.
func (s *Source) follow(ctx context.Context, p *pager, each func(page)) error {
	for p.next != "" {
		address := p.next
		if !s.opaqueLinks {
			address = carrySince(p.next, p.since)
		}
		if p.visited[address] || p.empty > maxEmptyPages || p.repeated > maxRepeatedPages {
			return fmt.Errorf("feed %s: %w", iri.Public(address), ErrLoop)
		}
		read, err := s.laterPage(ctx, address)
		if address != p.next && StatusOf(err) == http.StatusInternalServerError {
			read, err = s.laterPage(ctx, address) // once may be chance
		}
		if status := StatusOf(err); address != p.next && (status/100 == 4 || status == http.StatusInternalServerError) && !IsLimited(err) {
			// The link may be a token, or signed, and take no other parameter.
			address = p.next
			read, err = s.laterPage(ctx, address)
			s.opaqueLinks = err == nil
		}
		if err != nil {
			return err
		}
		p.pass(address, read)
		each(read)
	}
	return nil
}

func (s *Source) laterPage(ctx context.Context, address string) (page, error) {
	for waits := 0; ; waits++ {
		p, err := s.page(ctx, address, http.Header{})
		wait := AskedWait(err)
		if wait == 0 || wait > maxPageWait || waits == maxPageWaits || retry.Sleep(ctx, wait) != nil {
			return p, err
		}
	}
}

// entries returns the entries on all pages of a feed.
func (s *Source) entries(ctx context.Context, address string, first page) ([]sdshare.Entry, error) {
	all := first.Entries
	err := s.follow(ctx, newPager(address, first, time.Time{}), func(p page) { all = append(all, p.Entries...) })
	return all, err
}

func fingerprint(entries []sdshare.Entry) bridge.Key {
	var parts []string
	for _, e := range entries {
		name := e.ID
		if len(e.Identifiers) > 0 {
			name = e.Identifiers[0].IRI
		}
		parts = append(parts, name, e.Stamp)
	}
	return hash(parts...)
}
