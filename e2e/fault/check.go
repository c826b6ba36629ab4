package fault

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// Kind is a way to break a promise.
type Kind string

// The kinds of violation. The first three may yet be mended while the gateway runs.
const (
	LostChange       Kind = "lost change"
	LostPush         Kind = "lost push"
	OlderLeft        Kind = "older state left after newer"
	InventedDeletion Kind = "invented deletion"
	InventedValue    Kind = "invented value"
	Repeated         Kind = "resource twice in a batch"
	NotUpToDate      Kind = "said to be up to date"
	FalseClaim       Kind = "acceptance that never was"
	Unrecorded       Kind = "state that the history lacks"
)

// Violation is a broken promise.
type Violation struct {
	Kind       Kind
	Subscriber string
	Resource   Resource
	Detail     string
}

func (v Violation) String() string {
	return fmt.Sprintf("%s: %s at %s: %s", v.Kind, v.Resource, v.Subscriber, v.Detail)
}

// Mendable reports whether a later delivery can end the violation.
func (v Violation) Mendable() bool {
	return v.Kind == LostChange || v.Kind == LostPush || v.Kind == OlderLeft
}

// Verdict is the judgement of a history.
type Verdict struct {
	Violations []Violation

	Changes, Deletions int // at the origins; a deletion is a change too
	Acknowledged       int // of those, states in a push that got a 200
	Applied            int // states, at the subscribers
	Late               int // of those, states that were applied after a newer one
	UpToDate           int // times that a delivery was said to be
	Claims             int // acceptances, in the gateway's history
}

// Check judges the history as if it had ended. Each subscriber should hold everything.
func (h *History) Check(subscribers ...string) Verdict {
	subscriptions, all := map[string][]string{}, slices.Sorted(maps.Keys(h.replay().resources))
	for _, subscriber := range subscribers {
		subscriptions[subscriber] = all
	}
	return h.CheckEach(subscriptions)
}

// CheckEach is Check for subscribers that should each hold some collections.
func (h *History) CheckEach(subscriptions map[string][]string) Verdict {
	j := h.replay()
	for _, subscriber := range slices.Sorted(maps.Keys(subscriptions)) {
		for _, collection := range subscriptions[subscriber] {
			for _, r := range j.resources[collection] {
				j.compare(place{subscriber, r})
			}
		}
	}
	return j.Verdict
}

type judge struct {
	Verdict
	resources map[string][]Resource // by collection
	versions  map[Resource][]version
	copies    map[place]replica
	accepted  map[acceptance]int
}

func newJudge() *judge {
	return &judge{resources: map[string][]Resource{}, versions: map[Resource][]version{}, copies: map[place]replica{}, accepted: map[acceptance]int{}}
}

// version is a state that a resource has had. It is known by its index among those.
type version struct {
	value  string
	pushed bool
	owed   time.Time // from when on the gateway answers for it; zero for a push with no 200
}

type place struct {
	subscriber string
	resource   Resource
}

type acceptance struct {
	place
	value string
}

// replica is a subscriber's copy of a resource.
type replica struct {
	value           string
	version, newest int // the one held, and the highest ever held
}

func (j *judge) report(kind Kind, p place, format string, args ...any) {
	j.Violations = append(j.Violations, Violation{kind, p.subscriber, p.resource, fmt.Sprintf(format, args...)})
}

func (j *judge) change(r Resource, v version) {
	if j.versions[r] == nil {
		j.resources[collectionOf(r)] = append(j.resources[collectionOf(r)], r)
	}
	j.versions[r] = append(j.versions[r], v)
	j.Changes++
	if v.value == "" {
		j.Deletions++
	}
}

func (j *judge) acknowledge(r Resource, at time.Time) {
	j.versions[r][len(j.versions[r])-1].owed = at
	j.Acknowledged++
}

// push holds even a refused state against the origin.
func (j *judge) push(subscriber string, batch []State, applied int, accepted bool) {
	for i, s := range batch {
		p := place{subscriber, s.Resource}
		if slices.ContainsFunc(batch[:i], func(earlier State) bool { return earlier.Resource == s.Resource }) {
			j.report(Repeated, p, "again as state %d", i+1)
		}
		held := j.copies[p]
		// Deletions look alike, so one is taken for the first that keeps the order, and failing that for a late one.
		n := j.find(s, held.newest)
		if n < 0 {
			n = j.find(s, 0)
		}
		switch {
		case n < 0 && s.Value == "":
			j.report(InventedDeletion, p, "the origin had deleted none of its %d states", len(j.versions[s.Resource]))
		case n < 0:
			j.report(InventedValue, p, "the origin never held %s", describe(s.Value))
		}
		if i >= applied {
			continue
		}
		j.Applied++
		if accepted {
			j.accepted[acceptance{p, s.Value}]++
		}
		if n >= 0 && n < held.newest {
			j.Late++
		}
		j.copies[p] = replica{s.Value, n, max(n, held.newest)}
	}
}

// find returns the first version from one on that has a state's value, or -1.
func (j *judge) find(s State, from int) int {
	if i := slices.IndexFunc(j.versions[s.Resource][from:], func(v version) bool { return v.value == s.Value }); i >= 0 {
		return from + i
	}
	return -1
}

// lastOwed returns the last version that the gateway answers for and that is due, or -1.
func (j *judge) lastOwed(r Resource, due func(owed time.Time) bool) int {
	for i, v := range slices.Backward(j.versions[r]) {
		if !v.owed.IsZero() && due(v.owed) {
			return i
		}
	}
	return -1
}

// compare requires the last state that is owed, or a later one.
func (j *judge) compare(p place) {
	held, versions := j.copies[p], j.versions[p.resource]
	owed := j.lastOwed(p.resource, func(time.Time) bool { return true })
	switch {
	case j.find(State{p.resource, held.value}, max(owed, held.newest)) >= 0:
	case held.version >= 0 && held.version < held.newest:
		j.report(OlderLeft, p, "holds %s after %s", describe(held.value), describe(versions[held.newest].value))
	case owed < 0:
	case versions[owed].pushed:
		j.report(LostPush, p, "holds %s, and %s got a 200", describe(held.value), describe(versions[owed].value))
	default:
		j.report(LostChange, p, "holds %s, and the source %s", describe(held.value), describe(versions[owed].value))
	}
}

// upToDate goes by the newest state that a subscriber has had. That a late request has since
// replaced it is something that the replica which answers cannot know.
func (j *judge) upToDate(subscriber, collection string, asked time.Time) {
	j.UpToDate++
	for _, r := range j.resources[collection] {
		p := place{subscriber, r}
		held, wasSent := j.copies[p]
		owed := j.lastOwed(r, asked.After)
		if owed >= 0 && (!wasSent || held.newest < owed) && j.find(State{r, held.value}, owed) < 0 {
			v := j.versions[r][owed]
			j.report(NotUpToDate, p, "at %s it held %s, and was owed %s for %s",
				asked.UTC().Format("15:04:05.000"), describe(held.value), describe(v.value), asked.Sub(v.owed).Round(time.Millisecond))
			return
		}
	}
}

// audit holds the gateway's history against the subscriber's. A subscriber that was never sent a
// resource ends with no state of it.
func (j *judge) audit(p place, claimed []string) {
	for _, value := range claimed {
		j.Claims++
		j.accepted[acceptance{p, value}]--
		if j.accepted[acceptance{p, value}] < 0 {
			j.report(FalseClaim, p, "it did not accept %s so often", describe(value))
		}
	}
	if held, wasSent := j.copies[p]; wasSent && !slices.Contains(claimed, held.value) {
		j.report(Unrecorded, p, "it ends with %s", describe(held.value))
	}
}

func describe(value string) string {
	if value == "" {
		return "nothing"
	}
	return fmt.Sprintf("%.80q", value)
}
