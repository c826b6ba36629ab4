package pusher

// repairAction is what to do after a request of repairs.
type repairAction int

const (
	repaired     repairAction = iota
	dropRepair                // the one that went alone is at fault
	splitRepairs              // the size or one of them may be
	retryRepairs              // the subscriber is
)

// repairSize does for repairs what size and blame do for batches. It is simpler, since a repair
// that is dropped shows again in the next verification.
type repairSize struct {
	most, ceiling int // in the next request, and in any
	strikes       int // failures in a row of one that went alone
}

// decide takes in the outcome of a request with so many entries.
func (r *repairSize) decide(o outcome, sent int) repairAction {
	if o.verdict == failed && o.culprit != nil {
		r.strikes++
	}
	switch {
	case o.verdict == accepted:
		r.most, r.strikes = min(2*r.most, r.ceiling), 0
		return repaired
	case sent == 1 && (o.verdict == rejected || o.verdict == unsendable || r.strikes >= maxStrikes):
		r.strikes = 0
		return dropRepair
	case sent > 1 && o.verdict != unavailable && o.verdict != busy && o.verdict != stuck:
		r.most = (sent + 1) / 2
		return splitRepairs
	}
	return retryRepairs
}
