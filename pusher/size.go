package pusher

// size decides how large the next batch may be. It bisects a batch that is refused, so that
// the entry at fault ends up alone.
type size struct {
	entries, bytes int

	maxEntries int
	until      uint64 // entries stays low until this sequence has been handled
}

func newSize(entries, bytes int) size {
	return size{entries: entries, bytes: bytes, maxEntries: entries}
}

// after returns the size that follows a request, when all up to a sequence has been handled.
func (s size) after(b batch, o outcome, handled uint64) size {
	switch {
	case o.verdict == accepted && handled >= s.until:
		s.entries = s.maxEntries
	case o.verdict == tooLarge:
		s.bytes = o.size / 2
	// An entry that was rejected without being named went alone, and so does the next.
	case o.verdict == refused, o.verdict == rejected && o.id == "" && b.retry == nil:
		s.entries, s.until = (len(b.entries)+1)/2, b.entries[len(b.entries)-1].Position.Sequence
	}
	return s
}
