package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sdgate/sdgate/internal/origin/view"
)

// Edition is that which a view's log must have before anything may leave it. It is empty for
// any other collection.
func (c Collection) Edition() string {
	if c.View == nil {
		return ""
	}
	return c.View.Edition()
}

// dropCycles takes from the new definitions each view that would be made from itself. The last
// good one takes its place, and that may close another cycle.
func (ld *load) dropCycles(fresh, good map[entry]decoded) {
	baseOf := func(name string) string {
		value, ok := fresh[entry{collections, name}]
		if !ok {
			value = good[entry{collections, name}]
		}
		if value.collection.View == nil {
			return ""
		}
		return value.collection.View.Of
	}
	for {
		var cyclic []entry
		for e, value := range fresh {
			chain := []string{e.Name}
			for next := baseOf(e.Name); e.Section == collections && next != "" && !slices.Contains(chain[1:], next); next = baseOf(next) {
				chain = append(chain, next)
				if next == e.Name {
					cyclic = append(cyclic, e)
					ld.Problems = append(ld.Problems, Problem{value.File, value.Line, fmt.Sprintf("%s: a view cannot be made from itself: %s", e, strings.Join(chain, " is a view of "))})
				}
			}
		}
		if cyclic == nil {
			return
		}
		for _, e := range cyclic {
			delete(fresh, e)
		}
	}
}

// linkViews tells each view about its base. One that leads to no origin in force is not in force either.
func (c *Config) linkViews() {
	unlinked := map[string]Collection{}
	for name, collection := range c.Collections {
		if collection.View != nil {
			unlinked[name] = collection
			delete(c.Collections, name)
		}
	}
	for linked := true; linked; {
		linked = false
		for name, collection := range unlinked {
			if base, inForce := c.Collections[collection.View.Of]; inForce {
				collection.View = new(*collection.View) // earlier configurations share it
				collection.View.Base = view.Base{Edition: base.Edition(), Received: base.Receive != nil}
				c.Collections[name], linked = collection, true
				delete(unlinked, name)
			}
		}
	}
}
