package verify

import (
	"context"
	"slices"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/sdshare"
	"github.com/sdgate/sdgate/internal/xtm"
)

// A topic has no one form to hash, so the subscriber's is compared with the log's as it is read.
// Each side's account is then one piece, which says how that went.
var (
	sameTopic  = []piece{{digest: "same", predicate: "topic"}}
	otherTopic = []piece{{digest: "other", predicate: "topic"}}
)

const onlyItems = "it has only item identifiers, which an export may leave out or number afresh"

func readTopic(f *bridge.Fragment) (*xtm.Map, error) {
	s, root, err := sdshare.OpenLogged(f)
	if err != nil {
		return nil, err
	}
	return xtm.Read(s, root, f.Prefix)
}

func isLasting(id bridge.Identifier) bool { return id.Kind != bridge.ItemIdentifier }

func (c *Comparison) accountsOfLoggedTopic(like account, f *bridge.Fragment) []*account {
	like.subject, like.pieces = like.resource, sameTopic
	if !slices.ContainsFunc(f.Identifiers, isLasting) {
		like.excuse = onlyItems
	}
	if m, err := readTopic(f); err != nil || len(m.Values(nil)) > len(m.Values(f.Identifiers)) {
		c.mayLack = "fragments give names or occurrences to other topics than their own"
	}
	return []*account{&like}
}

func (c *Comparison) addHeldTopic(ctx context.Context, theirs *bridge.Fragment) error {
	m, err := readTopic(theirs)
	if err != nil {
		return err
	}
	found := map[bridge.Key]*bridge.Fragment{}
	for _, collection := range c.collections {
		for _, id := range theirs.Identifiers {
			if ours, err := collection.Log.Find(ctx, id); err != nil {
				return err
			} else if ours != nil && !ours.Deleted {
				found[ours.Identifiers[0].Key()] = ours
			}
		}
	}
	for _, ours := range found {
		a := &account{side: held, subject: ours.Identifiers[0], resource: ours.Identifiers[0], pieces: sameTopic}
		logged, err := readTopic(ours)
		if err != nil {
			a.caveat = "the export has it as a topic, and the log does not"
		} else if likeness := xtm.Compare(logged, ours.Identifiers, m, theirs.Identifiers); likeness != xtm.Same && len(found) > 1 {
			a.caveat = "the subscriber has merged it with another"
		} else if likeness == xtm.OtherValues {
			a.pieces = otherTopic
		} else if likeness == xtm.SameValues {
			a.caveat = "its names and values are the same, but its identifiers, types, scopes or associations differ, or are written in another way"
		}
		if err := c.add(a); err != nil {
			return err
		}
	}
	// One that only plays a role may have come with another's fragment.
	if len(found) > 0 || len(m.Values(theirs.Identifiers)) == 0 {
		return nil
	}
	i := slices.IndexFunc(theirs.Identifiers, isLasting)
	a := &account{side: held, subject: theirs.Identifiers[max(i, 0)], resource: theirs.Identifiers[max(i, 0)], pieces: otherTopic}
	if i < 0 {
		a.caveat = onlyItems
	}
	return c.add(a)
}
