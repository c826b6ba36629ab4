// Package fault tests sdgate's promises on real processes that are killed, frozen and cut
// off. This file and check.go are the judge. They import nothing of sdgate, and know only
// what the sources did and what the subscribers saw.
package fault

import "sync"

// State is a resource's state. No two of a resource's values may be the same.
type State struct {
	Resource string
	Value    string // empty if it is deleted
}

// History is what happened, in one order. It is safe for concurrent use.
type History struct {
	mu     sync.Mutex
	events []event
}

// event is a change at a source or, if it has a subscriber, a push.
type event struct {
	subscriber string
	states     []State
	applied    int
}

// Changed records a change. Call it before the source shows the change.
func (h *History) Changed(s State) { h.add(event{states: []State{s}}) }

// Pushed records a batch, of which the subscriber applied only so many entries.
func (h *History) Pushed(subscriber string, batch []State, applied int) {
	h.add(event{subscriber, batch, applied})
}

func (h *History) add(e event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.events = append(h.events, e)
}

func (h *History) soFar() []event {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.events
}
