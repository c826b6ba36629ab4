package reconcile

import (
	"fmt"
	"slices"

	"github.com/sdgate/sdgate/bridge"
)

// Guard stops a document that deletes more than can be believed.
type Guard struct {
	Collection string
	Confirmed  bool // an operator has said that it may delete anything
	Unframed   bool // a cut in it would have gone unnoticed
}

// objection returns why a document may not delete so many of the live resources, or "".
func (g Guard) objection(live, gone int) string {
	confirm := "if that is right, run: sdgate resync " + g.Collection + " --confirm"
	switch {
	case g.Confirmed:
	case 2*gone > live:
		return fmt.Sprintf("the snapshot would delete %d of %d resources, so nothing was changed; %s", gone, live, confirm)
	case g.Unframed && gone > 0:
		return fmt.Sprintf("the snapshot lacks %d resources and came with no length, so it may be cut off; nothing was changed; %s", gone, confirm)
	}
	return ""
}

// Newer is the resources that may have changed since a document was made. It must not be nil.
type Newer map[bridge.Key]bool

// Add adds the resource that has these identifiers.
func (n Newer) Add(ids []bridge.Identifier) {
	for _, id := range ids {
		n[id.Key()] = true
		if id.Kind == bridge.Resource {
			// SDShare 1.0 does not say whether a resource is a topic's subject locator.
			n[bridge.Identifier{Kind: bridge.SubjectLocator, IRI: id.IRI}.Key()] = true
		}
	}
}

func (n Newer) has(ids []bridge.Identifier) bool {
	return len(n) > 0 && slices.ContainsFunc(ids, func(id bridge.Identifier) bool { return n[id.Key()] })
}
