package source

import (
	"context"
	"time"
)

// Some feeds give their first entries and no next link. With an overlap that holds more than those,
// no poll would get past them. So a page that may be full is followed by asking for what is later.
const (
	minCap = 5
	// Until a feed has been seen to do so, it is asked on one walk in so many.
	capCheckEvery = 5
)

// capping is what is known of a feed's limit.
type capping struct {
	largest int // entries on a page with no next link
	proven  bool
	full    int // walks that gave so many
}

// mayBeFull takes in a walk's only page.
func (c *capping) mayBeFull(entries int) bool {
	if entries < max(c.largest, minCap) {
		return false
	}
	c.largest = entries
	c.full++
	return c.proven || c.full%capCheckEvery == 1
}

// passCap lists what follows the last page of a walk that has no next link.
func (s *Source) passCap(ctx context.Context, w *Walk, last page) error {
	for full := s.capping.mayBeFull(len(last.Entries)); full; full = len(last.Entries) >= s.capping.largest {
		var newest time.Time
		for _, e := range last.Entries {
			if e.Updated.After(newest) {
				newest = e.Updated
			}
		}
		// What is this recent may have come since the last page, and so proves nothing.
		settled := last.now.Add(-SettleAfter)
		if newest.IsZero() || newest.After(settled) && !s.capping.proven {
			return nil
		}

		// The first since allows for one that is exclusive. The last gives up on the rest of a second.
		second, later := newest.Truncate(time.Second), time.Time{}
		for _, since := range []time.Time{second.Add(-time.Second), second, second.Add(time.Second)} {
			p, err := s.laterPage(ctx, withSince(s.feeds.fragments, since))
			if err != nil {
				return err
			}
			for _, e := range p.Entries {
				if e.Updated.After(newest) && (later.IsZero() || e.Updated.Before(later)) {
					later = e.Updated
				}
			}
			if later.IsZero() && len(p.Entries) >= s.capping.largest {
				continue // it is full of what is known
			}
			s.capping.proven = s.capping.proven || !later.IsZero() && later.Before(settled)
			if since.After(second) && !later.IsZero() && s.capping.proven {
				w.Skipped = since
			}
			if !later.IsZero() || s.capping.proven {
				w.addPage(p, s.Types)
			}
			last = p
			break
		}
		if later.IsZero() || !s.capping.proven {
			return nil
		}
		s.ForgetValidators() // its first page says nothing of the rest
	}
	return nil
}
