package pusher

// maxStrikes is how often an entry is rejected before the pusher goes on without it.
const maxStrikes = 3

// search narrows batches down until it is known which entry a subscriber refuses.
type search struct {
	entries, bytes int // the bounds of the next batch

	fullEntries int
	until       uint64         // entries stays narrowed until this sequence is accepted
	strikes     map[uint64]int // by sequence

	// Both count since the last accepted request.
	failures int // that blamed no entry
	blamed   int // entries that have had a first strike
}

func newSearch(entries, bytes int) search {
	return search{entries: entries, bytes: bytes, fullEntries: entries, strikes: map[uint64]int{}}
}

// halve narrows the next batches to half of one that failed.
func (s *search) halve(failed []*entry) {
	s.entries, s.until = (len(failed)+1)/2, failed[len(failed)-1].Position.Sequence
}

// strike counts a rejection, and returns how many the entry has had.
func (s *search) strike(e *entry) int {
	if s.strikes[e.Position.Sequence]++; s.strikes[e.Position.Sequence] == 1 {
		s.blamed++
	}
	return s.strikes[e.Position.Sequence]
}

// level returns how far to back off after an entry's strike. In an outage one entry after
// another is rejected, or one state after another of a busy resource, so each slows the
// search; less so if the subscriber is well enough to name them.
func (s *search) level(strikes int, named bool) int {
	others := max(s.blamed-1, 0)
	if named {
		return strikes + others/4
	}
	return strikes + others
}

// accept takes in a 2xx, with everything up to a sequence handled.
func (s *search) accept(handled uint64) {
	s.failures, s.blamed = 0, 0
	if handled >= s.until {
		s.entries = s.fullEntries
	}
	for sequence := range s.strikes {
		if sequence <= handled {
			delete(s.strikes, sequence)
		}
	}
}
