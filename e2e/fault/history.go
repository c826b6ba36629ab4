// Package fault tests sdgate's promises on real processes that are killed, frozen and cut
// off. This file and check.go are the judge. They import nothing of sdgate, and know only
// what the origins did, what the subscribers saw, and what the gateway claims.
package fault

import (
	"strings"
	"sync"
	"time"
)

// Resource names a resource, and with In its collection too. Each identifier of a topic counts as one.
type Resource = string

// In returns the name of a resource in a collection.
func In(collection, iri string) Resource { return iri + " of " + collection }

func collectionOf(r Resource) string {
	_, collection, _ := strings.Cut(r, " of ")
	return collection
}

// State is a resource's state. No two of a resource's values may be the same.
type State struct {
	Resource Resource
	Value    string // empty if it is deleted
}

// History is what happened, in one order. It is safe for concurrent use.
type History struct {
	mu     sync.Mutex
	events []event
}

// event tells the judge of one thing that happened.
type event func(*judge)

// Changed records a change at a source. Call it before the source shows the change.
func (h *History) Changed(s State) { h.ChangedBy(s, time.Now()) }

// ChangedBy is Changed with the time by which the gateway can have seen the change.
func (h *History) ChangedBy(s State, seenBy time.Time) {
	h.add(func(j *judge) { j.change(s.Resource, version{value: s.Value, owed: seenBy}) })
}

// Offered records a state that is about to be pushed to the gateway. It may arrive, and need not.
func (h *History) Offered(s State) {
	h.add(func(j *judge) { j.change(s.Resource, version{value: s.Value, pushed: true}) })
}

// Acknowledged records that a resource's last offer has got a 200.
func (h *History) Acknowledged(r Resource, at time.Time) {
	h.add(func(j *judge) { j.acknowledge(r, at) })
}

// Accepted records a batch that a subscriber has applied and accepted.
func (h *History) Accepted(subscriber string, batch []State) {
	h.add(func(j *judge) { j.push(subscriber, batch, len(batch), true) })
}

// Pushed records a batch of which a subscriber applied so many states, and gave no 2xx.
func (h *History) Pushed(subscriber string, batch []State, applied int) {
	h.add(func(j *judge) { j.push(subscriber, batch, applied, false) })
}

// SaidUpToDate records a status that has just come, and the time at which it was asked for.
func (h *History) SaidUpToDate(subscriber, collection string, asked time.Time) {
	h.add(func(j *judge) { j.upToDate(subscriber, collection, asked) })
}

// Claimed records all the values of a resource that the gateway claims a subscriber to have
// accepted, once nothing changes any more.
func (h *History) Claimed(subscriber string, r Resource, values []string) {
	h.add(func(j *judge) { j.audit(place{subscriber, r}, values) })
}

func (h *History) add(e event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.events = append(h.events, e)
}

// replay returns a judge that has been told all so far.
func (h *History) replay() *judge {
	h.mu.Lock()
	events := h.events
	h.mu.Unlock()
	j := newJudge()
	for _, tell := range events {
		tell(j)
	}
	return j
}

// Resources returns those of a collection that have had a state.
func (h *History) Resources(collection string) []Resource { return h.replay().resources[collection] }
