// Package fault tests sdgate's promises on real processes that are killed, frozen and cut
// off. This file and check.go are the judge. They import nothing of sdgate, and know only
// what the sources did, what the subscribers saw, and what the gateway claims.
package fault

import (
	"slices"
	"sync"
)

// State is a resource's state. No two of a resource's values may be the same.
type State struct {
	Resource string
	Value    string // empty if it is deleted
}

// History is what happened, in one order. It is safe for concurrent use.
type History struct {
	mu     sync.Mutex
	events []event
	claims map[string][]Claim // by resource
}

// event is a change at a source or, if it has a subscriber, a push.
type event struct {
	subscriber string
	states     []State
	applied    int
	refused    bool
}

// Changed records a change. Call it before the source shows the change.
func (h *History) Changed(s State) { h.add(event{states: []State{s}}) }

// Pushed records a batch, of which the subscriber applied only so many entries.
func (h *History) Pushed(subscriber string, batch []State, applied int) {
	h.add(event{subscriber: subscriber, states: batch, applied: applied})
}

// Refused is Pushed for a batch that was not answered with a 2xx.
func (h *History) Refused(subscriber string, batch []State, applied int) {
	h.add(event{subscriber, batch, applied, true})
}

// Claim is the gateway's word that a subscriber accepted a value, once.
type Claim struct{ Subscriber, Value string }

// Claimed records all that the gateway claims of a resource, once nothing changes any more.
func (h *History) Claimed(resource string, claims []Claim) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.claims == nil {
		h.claims = map[string][]Claim{}
	}
	h.claims[resource] = claims
}

// Resources returns those that have been changed at a source.
func (h *History) Resources() (resources []string) {
	for _, e := range h.soFar() {
		if e.subscriber == "" {
			resources = append(resources, e.states[0].Resource)
		}
	}
	slices.Sort(resources)
	return slices.Compact(resources)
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
