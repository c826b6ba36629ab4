package reconcile

import (
	"fmt"
	"math"
	"slices"

	"github.com/sdgate/sdgate/bridge"
)

// Guard stops a document that deletes more than can be believed.
type Guard struct {
	Noun   string // what messages call the document
	Advice string // how to confirm it

	// MaxDelete is the percentage of the resources that may go, rounded up. If it is negative none
	// may, and if it is zero up to half.
	MaxDelete float64
	Confirmed bool   // an operator has said that it may delete anything
	UpTo      int    // or, if this is not zero, so many
	Unframed  bool   // a cut in it would have gone unnoticed
	Suspicion string // any other reason why it may delete nothing, which follows the noun
	Keep      string // why what it lacks is kept, even if it is confirmed, while the rest is applied
}

// Objection returns why a document may not delete so many of the live resources, or "".
func (g Guard) Objection(live, gone int) string {
	most := live / 2
	if g.MaxDelete != 0 {
		most = int(math.Ceil(max(g.MaxDelete, 0)*float64(live)/100 - 1e-9))
	}
	switch {
	case g.Confirmed && (g.UpTo == 0 || gone <= g.UpTo) || gone == 0:
	case g.Confirmed:
		return fmt.Sprintf("the %s would now delete %d of %d resources, which is more than was confirmed, so nothing was changed; %s", g.Noun, gone, live, g.Advice)
	case g.Suspicion != "":
		return fmt.Sprintf("the %s %s, and would delete %d of %d resources, so nothing was changed; %s", g.Noun, g.Suspicion, gone, live, g.Advice)
	case gone > most:
		return fmt.Sprintf("the %s would delete %d of %d resources, so nothing was changed, since maxDelete allows %d; %s", g.Noun, gone, live, most, g.Advice)
	case g.Unframed:
		return fmt.Sprintf("the %s lacks %d resources and came with no length, so it may be cut off; nothing was changed; %s", g.Noun, gone, g.Advice)
	}
	return ""
}

// ResyncAdvice says how to confirm what an origin has stopped.
func ResyncAdvice(collection string) string {
	return "if that is right, run: sdgate resync " + collection + " --confirm"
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
