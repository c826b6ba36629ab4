package receiver

import (
	"cmp"
	"slices"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/fragment"
	"github.com/sdgate/sdgate/internal/sdshare"
)

// inOrder sorts a push by date if it holds a resource twice, since Atom gives entries no order.
// Position settles a tie, and an entry with no date stays behind the one before it.
func inOrder(fragments []*bridge.Fragment) []*bridge.Fragment {
	seen, dates, repeats := map[bridge.Key]bool{}, map[*bridge.Fragment]time.Time{}, false
	var last time.Time
	for _, f := range fragments {
		for _, key := range fragment.KeysOf(f.Identifiers) {
			repeats, seen[key] = repeats || seen[key], true
		}
		last = cmp.Or(f.Updated, last)
		dates[f] = last
	}
	if repeats {
		slices.SortStableFunc(fragments, func(a, b *bridge.Fragment) int { return dates[a].Compare(dates[b]) })
	}
	return fragments
}

// changesOf returns the fewest of the fragments that leave a log as all of them in turn would.
// So a repeated push that holds several states of a resource changes nothing.
func changesOf(fragments []*bridge.Fragment, log string, holds func(bridge.Identifier) bool) []*bridge.Fragment {
	// What has been in this log has come round through other gateways. It goes first, or it
	// would displace a newer state that arrived just before it.
	fragments = slices.DeleteFunc(fragments, func(f *bridge.Fragment) bool { return slices.Contains(f.Via, log) })

	earlier := make(map[bridge.Key]bool, len(fragments))
	for _, f := range fragments {
		if f.Deleted {
			sdshare.ResolveDeletion(f, func(id bridge.Identifier) bool { return earlier[id.Key()] || holds(id) })
			continue
		}
		for _, id := range f.Identifiers {
			earlier[id.Key()] = true
		}
	}
	return lastOfEach(fragments, holds)
}

// lastOfEach drops each fragment that shares an identifier with a later one, unless it alone
// replaces something that the log holds.
func lastOfEach(fragments []*bridge.Fragment, holds func(bridge.Identifier) bool) (kept []*bridge.Fragment) {
	later := make(map[bridge.Key]bool, len(fragments))
	isLater := func(id bridge.Identifier) bool { return later[id.Key()] }
	isLeftOver := func(id bridge.Identifier) bool { return !isLater(id) && holds(id) }
	for _, f := range slices.Backward(fragments) {
		if !slices.ContainsFunc(f.Identifiers, isLater) || len(f.Former) > 0 || slices.ContainsFunc(f.Identifiers, isLeftOver) {
			kept = append(kept, f)
		}
		for _, id := range f.Identifiers {
			later[id.Key()] = true
		}
	}
	slices.Reverse(kept)
	return kept
}
