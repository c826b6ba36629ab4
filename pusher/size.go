package pusher

const (
	// maxNeeded bounds how many accepted batches it takes before a larger one is tried.
	maxNeeded = 128
	// busyFailures is how often in a row a subscriber may be busy before the size is suspected.
	busyFailures = 3
)

// size is how many entries the next batch may have. It halves on a failure that size can explain,
// which also leaves an entry at fault alone in the end, and doubles again after successes.
type size struct {
	entries, ceiling int

	until     uint64 // it does not grow before the batch that failed has been handled
	successes int    // of full batches at this size
	needed    int    // before it grows; more each time that growing fails
	grown     bool   // no full batch has been accepted at this size

	before int  // the size before the present run of failures, or zero
	outage bool // one of those failures had another cause
}

func newSize(ceiling int) size { return size{entries: ceiling, ceiling: ceiling, needed: 1} }

// after returns the size that follows a batch. failures counts those in a row, and all up to
// the sequence handled is done with.
func (s size) after(sent []*entry, v verdict, failures int, handled uint64) size {
	switch {
	case v == accepted:
		return s.afterSuccess(len(sent), handled)
	case v == unavailable, len(sent) == 1 && (v == busy || v == failed):
		s.outage, s.needed = true, 1
	case len(sent) == 1:
		s.needed = 1 // it was that entry, and not the size
	case v == refused, v == failed, v == oversize, v == busy && failures >= busyFailures:
		if s.grown && 2*len(sent) > s.entries {
			s.needed = min(2*s.needed, maxNeeded)
		}
		s.before, s.entries = max(s.before, s.entries), (len(sent)+1)/2
		s.until, s.successes, s.grown = sent[len(sent)-1].Position.Sequence, 0, false
	}
	return s
}

func (s size) afterSuccess(sent int, handled uint64) size {
	before, outage := s.before, s.outage
	s.before, s.outage = 0, false
	if outage && before > s.entries {
		s.entries, s.until = before, 0
		return s
	}
	if sent < s.entries {
		return s // which shows nothing of larger batches
	}
	if s.grown {
		s.needed, s.grown = 1, false
	}
	s.successes++
	if s.successes >= s.needed && handled >= s.until && s.entries < s.ceiling {
		s.entries, s.successes, s.grown = min(2*s.entries, s.ceiling), 0, true
	}
	return s
}
