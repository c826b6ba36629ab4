//go:build linux

package fault

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sdgate/sdgate/internal/retry"
	"github.com/sdgate/sdgate/internal/sdtest"
)

// noticeWithin is the time in which a gateway can see a change at a source. It lets a source be
// silent for the interval and two seconds more, and the rest is for the poll itself.
const noticeWithin = 4 * time.Second

// churn changes every collection until it is stopped. Changes come in bursts, since a subscriber
// is said to be up to date only in a lull.
func (w *world) churn(seed uint64) (stop func()) {
	ctx, cancel := context.WithCancel(w.t.Context())
	var running sync.WaitGroup
	for i, step := range []func(*hand){
		func(h *hand) { w.change(h.draw("plain")) },
		func(h *hand) { w.change(h.draw("paged")) },
		func(h *hand) { w.change(h.draw("dumped")) },
		(&topicMap{world: w}).change,
		w.pushSome, w.pushSome, w.pushSome,
	} {
		running.Go(func() {
			h := &hand{Rand: rand.New(rand.NewPCG(seed, uint64(i))), number: i}
			for ctx.Err() == nil {
				for n := 10 + h.IntN(80); n > 0 && retry.Sleep(ctx, 50*time.Millisecond) == nil; n-- {
					step(h)
				}
				_ = retry.Sleep(ctx, time.Duration(h.IntN(7000))*time.Millisecond) // the loop ends with ctx
			}
		})
	}
	return func() { cancel(); running.Wait() }
}

// hand makes changes, one after another, to resources that no other touches.
type hand struct {
	*rand.Rand
	number, made, values int
}

func (h *hand) value() string {
	h.values++
	return fmt.Sprint("value-", h.values)
}

func (h *hand) iri(n int) string { return fmt.Sprintf("http://example.org/%d/%d", h.number, n) }

// draw returns a change. A resource changes a few times and is then mostly left alone, since a
// later change would hide a lost one.
func (h *hand) draw(collection string) State {
	n, value := h.made, h.value()
	switch draw := h.IntN(100); {
	case draw < 35 || h.made == 0:
		h.made++
	case draw < 40:
		n = h.IntN(h.made)
	case draw < 50:
		n, value = h.recent(h.made), ""
	default:
		n = h.recent(h.made)
	}
	return State{In(collection, h.iri(n)), value}
}

func (h *hand) recent(of int) int { return of - 1 - h.IntN(min(of, 30)) }

func iriOf(r Resource) string {
	iri, _, _ := strings.Cut(r, " of ")
	return iri
}

// seenBy is the time by which a gateway can see a change that a source makes now.
func (w *world) seenBy() time.Time {
	if w.cached.Load() {
		return time.Now().Add(noticeWithin + cacheLifetime)
	}
	return time.Now().Add(noticeWithin)
}

func (w *world) change(s State) {
	w.history.ChangedBy(s, w.seenBy())
	if s.Value == "" {
		w.sources[collectionOf(s.Resource)].Delete(iriOf(s.Resource))
	} else {
		w.sources[collectionOf(s.Resource)].Put(iriOf(s.Resource), s.Value)
	}
}

// topicMap has topics that merge, and that gain and lose identifiers.
type topicMap struct {
	*world
	topics []*topic
}

type topic struct {
	identifiers, former []string
	changed             time.Time
}

// isSettled reports whether a change would have a later date than the last. Within one second, a feed
// cannot tell a merge from a split.
func (t *topic) isSettled() bool { return time.Now().Unix() > t.changed.Unix() }

func (m *topicMap) change(h *hand) {
	draw, name := h.IntN(100), h.value()
	if draw < 35 || len(m.topics) < 2 {
		m.topics = append(m.topics, &topic{identifiers: []string{m.newIdentifier(h)}})
		m.putTopic(m.topics[len(m.topics)-1], name)
		return
	}
	t, other := m.topics[h.recent(len(m.topics))], m.topics[h.recent(len(m.topics))]
	switch {
	case draw < 45 && other != t && other.isSettled() && t.isSettled():
		t.identifiers, t.former = slices.Concat(t.identifiers, other.identifiers), slices.Concat(t.former, other.former)
		m.remove(other)
	case draw < 60:
		t.identifiers = slices.Concat(t.identifiers, []string{m.newIdentifier(h)})
	case draw < 80 && len(t.identifiers) > 1 && t.isSettled():
		m.history.ChangedBy(State{Resource: In("topics", t.identifiers[0])}, m.seenBy())
		t.identifiers, t.former = t.identifiers[1:], append(t.former, t.identifiers[0])
	case draw >= 92:
		name = ""
		m.remove(t)
	}
	m.putTopic(t, name)
}

// newIdentifier records that no topic has it yet. A late state of its topic then counts as late,
// and not as an invented deletion.
func (m *topicMap) newIdentifier(h *hand) string {
	h.made++
	m.history.ChangedBy(State{Resource: In("topics", h.iri(h.made))}, m.seenBy())
	return h.iri(h.made)
}

func (m *topicMap) remove(t *topic) {
	m.topics = slices.DeleteFunc(m.topics, func(other *topic) bool { return other == t })
}

func (w *world) putTopic(t *topic, name string) {
	for _, id := range t.identifiers {
		w.history.ChangedBy(State{In("topics", id), name}, w.seenBy())
	}
	w.sources["topics"].PutTopic(t.identifiers, t.former, name)
	t.changed = time.Now()
}

// pushSome pushes a few changes to any gateway, and goes on whatever the answer is.
func (w *world) pushSome(h *hand) {
	if h.IntN(4) > 0 {
		return
	}
	var changes []pushedChange
	for range 1 + h.IntN(4) {
		s := h.draw("pushed")
		if !slices.ContainsFunc(changes, func(c pushedChange) bool { return c.Resource == s.Resource }) {
			changes = append(changes, pushedChange{s, h.IntN(4) > 0})
		}
	}
	w.push(w.gateways[h.IntN(len(w.gateways))], changes...)
}

// pushedChange is a change, and whether it gives its resource the type that the view selects.
type pushedChange struct {
	State
	shown bool
}

const pushedEntry = `<entry><id>urn:change:%[2]s</id><sd:TopicSI>%[1]s</sd:TopicSI><content type="application/rdf+xml">` +
	`<r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="http://example.org/">%[3]s</r:RDF></content></entry>`

func (c pushedChange) entry() string {
	class, description := "Hidden", ""
	if c.shown {
		class = "Shown"
	}
	if c.Value != "" {
		description = fmt.Sprintf(`<%s r:about="%s"><r:value>%s</r:value><note>a note</note></%[1]s>`, class, iriOf(c.Resource), c.Value)
	}
	return fmt.Sprintf(pushedEntry, iriOf(c.Resource), c.Value, description)
}

func (c pushedChange) inView() State {
	if !c.shown {
		return State{Resource: In("viewed", iriOf(c.Resource))}
	}
	return State{In("viewed", iriOf(c.Resource)), c.Value}
}

// patient waits for each answer, as a sender must before it sends a resource's next state.
var patient = &http.Client{Timeout: sdtest.Timeout}

func (w *world) push(to *replicaProcess, changes ...pushedChange) (accepted bool) {
	var feed strings.Builder
	feed.WriteString(`<feed xmlns="http://www.w3.org/2005/Atom" xmlns:sd="http://www.egovpt.org/sdshare"><sd:ServerSrcLocatorPrefix>http://example.org/</sd:ServerSrcLocatorPrefix>`)
	for _, c := range changes {
		w.history.Offered(c.State)
		w.history.Offered(c.inView())
		feed.WriteString(c.entry())
	}
	resp, err := patient.Post(to.public+"/push/pushed", "application/atom+xml", strings.NewReader(feed.String()+"</feed>"))
	if err != nil || resp.Body.Close() != nil || resp.StatusCode != http.StatusOK {
		return false
	}
	for _, c := range changes {
		w.history.Acknowledged(c.Resource, time.Now())
		w.history.Acknowledged(c.inView().Resource, time.Now())
	}
	return true
}
