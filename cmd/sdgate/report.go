package main

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/sdgate/sdgate/internal/gateway"
	"github.com/sdgate/sdgate/poller"
	"github.com/sdgate/sdgate/pusher"
)

// maxListed is how many parked or failing resources the table lists for each line.
const maxListed = 5

// report words the status for a terminal.
type report struct {
	// began is how much each delivery had delivered when its backlog was first seen. It is
	// nil unless the status is watched.
	began map[string]int

	now   time.Time
	notes []string
}

func (r *report) render(s gateway.Status) string {
	r.now, r.notes = s.Time, nil
	r.note("gateway", r.since(s.Error, s.FailingSince))
	for _, problem := range s.Config.Errors {
		r.note("configuration", r.since(problem, s.Config.FailingSince))
	}

	collections := &table{}
	collections.row("COLLECTION", "STATE", "RESOURCES", "FAILING", "NO IDENTITY", "LAST HEARD", "SOURCE")
	for _, c := range s.Collections {
		r.collection(collections, c)
	}
	deliveries := &table{}
	deliveries.row("SUBSCRIBER", "COLLECTION", "STATE", "BACKLOG", "OLDEST", "PARKED", "LAST SUCCESS", "REPLICA")
	for _, d := range s.Deliveries {
		r.delivery(deliveries, d)
	}

	verdict := "healthy"
	if !s.Healthy {
		verdict = "NOT HEALTHY"
	}
	currency := "everyone is up to date"
	if !s.UpToDate {
		currency = "NOT up to date"
	}
	sections := []string{fmt.Sprintf("%s, %s, %s\n", verdict, count(len(s.Replicas), "replica"), currency), collections.String(), deliveries.String()}
	if r.notes != nil {
		sections = append(sections, strings.Join(r.notes, "\n")+"\n")
	}
	return strings.Join(sections, "\n")
}

func (r *report) note(about, text string) {
	if text != "" {
		r.notes = append(r.notes, plain(about+": "+text))
	}
}

func (r *report) ago(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return shortDuration(r.now.Sub(t)) + " ago"
}

func (r *report) since(text string, t time.Time) string {
	if text == "" || t.IsZero() {
		return text
	}
	return fmt.Sprintf("%s (since %s)", text, t.Format(time.RFC3339))
}

func (r *report) retrying(text string, at time.Time) string {
	if text == "" || at.IsZero() {
		return text
	}
	return fmt.Sprintf("%s (next try in %s)", text, shortDuration(at.Sub(r.now)))
}

func (r *report) collection(t *table, c gateway.CollectionStatus) {
	heard := c.LastPoll
	r.note(c.Name, r.since(c.Error, c.FailingSince))
	r.note(c.Name, r.retrying(r.since(c.Snapshot.Error, c.FailingSince), c.Snapshot.NextRetry))
	r.note(c.Name, r.since(c.Warning, c.WarningSince))
	source := cmp.Or(c.Source, "received")
	if c.Origin == "view" {
		source = "view of " + source
		r.note(c.Name, c.Snapshot.Reason)
	}
	if last := c.LastResync; last != nil {
		r.note(c.Name, r.since(last.Stopped, c.FailingSince))
		for _, text := range last.Notes[:min(len(last.Notes), maxListed)] {
			r.note(c.Name, "the last resync notes: "+text)
		}
	}
	if p := c.Pushes; p != nil {
		heard = p.LastAccepted
		if p.Refused > 0 {
			last := p.LastRefusal
			r.note(c.Name, fmt.Sprintf("pushes refused: %d; the last, %s: %s", p.Refused, r.ago(last.Time), strings.TrimSpace(last.Resource+" "+last.Reason)))
		}
	}
	for _, f := range c.Failing[:min(len(c.Failing), maxListed)] {
		r.note(c.Name, r.retrying(r.since(f.Resource+" is failing: "+f.Reason, f.Since), f.NextRetry))
	}
	r.noteRest(c.Name, c.FailingCount)
	t.row(c.Name, stateOf(c), strconv.Itoa(c.Resources), strconv.Itoa(c.FailingCount), strconv.Itoa(c.Unidentified), r.ago(heard), source)
}

func stateOf(c gateway.CollectionStatus) string {
	switch p := c.Snapshot; {
	case c.Origin == "dump" && p.Phase == poller.Building:
		return "the file is being written"
	case c.Origin == "view" && p.Phase == poller.Queued:
		return "waiting"
	case c.Origin == "view" && p.Phase != "":
		return fmt.Sprintf("comparing, %d to go", c.Waiting)
	case p.Total > 0:
		return fmt.Sprintf("snapshot: %s %s", p.Phase, progressBar(p.Done, p.Total))
	case p.Phase == poller.Downloading:
		return fmt.Sprintf("snapshot: %s, %.1f MB", p.Phase, float64(p.Done)/1e6)
	case p.Phase != "":
		return "snapshot: " + string(p.Phase)
	case c.Log.Restore.Held:
		return "restored"
	case !c.Healthy:
		return "failing"
	case c.RateLimited:
		return fmt.Sprintf("rate-limited, fetching %d", c.Waiting)
	case c.Waiting > 0 && c.Origin == "view":
		return fmt.Sprintf("filtering %d", c.Waiting)
	case c.Waiting > 0:
		return fmt.Sprintf("fetching %d", c.Waiting)
	case c.Source != "" && c.LastPoll.IsZero():
		return "starting"
	case c.Silent:
		return "silent"
	case !c.UpToDate:
		return "not current"
	}
	return "current"
}

func (r *report) delivery(t *table, d gateway.DeliveryStatus) {
	name := d.Subscriber + "/" + d.Collection
	r.note(name, r.retrying(r.since(d.Error, d.FailingSince), d.NextRetry))
	if v := d.Verification; v != nil {
		r.note(name, "verified "+r.ago(v.Finished)+": "+describeVerification(*v))
	}
	r.note(name, d.Warning)
	for _, p := range d.Parked[:min(len(d.Parked), maxListed)] {
		r.note(name, r.retrying(r.since(p.Resource+" is parked: "+p.Reason, p.Since), p.NextRetry))
	}
	r.noteRest(name, d.ParkedCount)
	for _, p := range d.Suspects[:min(len(d.Suspects), maxListed)] {
		r.note(name, r.since(p.Resource+" is suspected, and can be given up: "+p.Reason, p.Since))
	}
	r.noteRest(name, d.SuspectCount)

	state := string(d.State)
	if d.State == pusher.Current && !d.UpToDate {
		state = "not current"
		r.note(name, d.Pending)
	}
	if began, known := r.began[name]; d.Backlog == 0 {
		delete(r.began, name)
	} else if r.began != nil {
		if !known || began > d.Delivered {
			r.began[name] = d.Delivered
		}
		done := int64(d.Delivered - r.began[name])
		state += " " + progressBar(done, done+int64(d.Backlog))
	}
	t.row(d.Subscriber, d.Collection, state, strconv.FormatUint(d.Backlog, 10), r.ago(d.Oldest), strconv.Itoa(d.ParkedCount), r.ago(d.LastSuccess), d.Replica)
}

func (r *report) noteRest(about string, total int) {
	if total > maxListed {
		r.note(about, fmt.Sprintf("and %d more, which --json lists", total-maxListed))
	}
}
