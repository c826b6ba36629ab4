package poller

import (
	"slices"
	"time"
)

// maxShown is how many failing fragments a Status lists.
const maxShown = 1000

// Status is how a collection's polling goes. Its counts start at zero with each Poller.
type Status struct {
	Cursor   time.Time `json:"cursor,omitzero"`
	LastPoll time.Time `json:"lastPoll,omitzero"` // the last good one

	Waiting      int `json:"waiting"`      // resources to be fetched
	Logged       int `json:"logged"`       // changes appended
	Unidentified int `json:"unidentified"` // entries skipped for having no identity

	FailingCount int       `json:"failingCount"`
	Failing      []Failing `json:"failing,omitempty"` // the first thousand

	// Warning says why the collection may be incomplete.
	Warning string `json:"warning,omitempty"`
}

// Failing is a resource whose fragment cannot be had.
type Failing struct {
	Resource  string    `json:"resource"`
	Reason    string    `json:"reason"`
	Since     time.Time `json:"since,omitzero"`
	NextRetry time.Time `json:"nextRetry,omitzero"`
}

// Status returns the status as it was at most a moment ago.
func (p *Poller) Status() Status {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.status
}

func (p *Poller) update(change func(*Status)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change(&p.status)
}

// publish brings the status up to date with the session.
func (p *Poller) publish() {
	s := p.session
	var tasks []*task
	for t := range s.tasks.all {
		if t.failures > 0 {
			tasks = append(tasks, t)
		}
	}
	slices.SortFunc(tasks, func(a, b *task) int { return a.order - b.order })
	var failing []Failing
	for _, t := range tasks[:min(len(tasks), maxShown)] {
		f := Failing{Resource: t.links[0].Identifiers[0].IRI, Reason: t.reason, NextRetry: t.due.UTC()}
		if len(t.records) > 0 {
			f.Since = t.records[0].Since
		}
		failing = append(failing, f)
	}
	p.update(func(status *Status) {
		status.Cursor, status.LastPoll = s.cursor.Time, s.cursor.LastPoll
		status.Waiting, status.FailingCount, status.Failing = len(s.tasks.all), len(tasks), failing
		if status.Warning = ""; s.cursor.Incomplete != "" {
			status.Warning = "may be incomplete: " + s.cursor.Incomplete
		}
	})
}
