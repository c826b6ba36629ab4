package gateway

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/sdgate/sdgate/internal/config"
	"github.com/sdgate/sdgate/pusher"
)

// Currency is whether nothing waits anywhere on the way to a collection, or to a subscriber.
type Currency struct {
	UpToDate bool   `json:"upToDate"`
	Pending  string `json:"pending,omitempty"` // why not
}

func currency(pending string) Currency { return Currency{pending == "", pending} }

// judgeCurrency goes by sequences, so that no change is missed for having moved on between two answers.
func (s *Status) judgeCurrency(cfg *config.Config) {
	byName, own := map[string]*CollectionStatus{}, map[string]string{}
	for i, c := range s.Collections {
		byName[c.Name] = &s.Collections[i]
	}
	for name, c := range byName {
		own[name] = c.pending(byName[c.Source])
	}
	s.UpToDate = s.Error == "" && len(s.Config.Errors) == 0
	for name, c := range byName {
		pending := ""
		for _, from := range slices.Backward(cfg.Lineage(name)) {
			if own[from] != "" {
				pending = cmp.Or(pending, from+" "+own[from])
			}
		}
		c.Currency = currency(pending)
		s.UpToDate = s.UpToDate && c.UpToDate
	}
	for i := range s.Deliveries {
		d := &s.Deliveries[i]
		c := byName[d.Collection]
		d.Currency = currency(cmp.Or(d.pending(c), c.Pending))
		s.UpToDate = s.UpToDate && d.UpToDate
	}
}

// pending goes on from the collection's name. base counts only for a view.
func (c *CollectionStatus) pending(base *CollectionStatus) string {
	switch {
	case c.Log.Restore.Held:
		return "has yet to catch up after a restore"
	case c.FailingCount > 0:
		return "lacks " + counted(c.FailingCount, "change") + " that cannot be taken in"
	case c.Warning != "":
		return "may be incomplete"
	case !c.Healthy:
		return "is failing"
	case c.Pushes != nil:
		return c.Pushes.pending()
	case c.Snapshot.Phase != "":
		return "is being loaded or compared"
	case c.Waiting > 0 && c.Origin != "view":
		return "has " + counted(c.Waiting, "change") + " to fetch"
	case c.LastPoll.IsZero():
		return "is starting"
	case c.Silent:
		return "has not heard from its source since " + c.LastPoll.Format(time.RFC3339)
	case c.Origin == "view" && base != nil && c.Read < base.Log.Last:
		return "has changes of " + base.Name + " to filter"
	}
	return ""
}

func (p *Pushes) pending() string {
	switch {
	case p.unheard > 0:
		return "may have been pushed to a replica that does not answer"
	case p.inexact:
		return "cannot be read to its end, since NATS does not answer"
	case p.refused.After(p.LastAccepted):
		return "refused its last push, at " + p.refused.Format(time.RFC3339)
	}
	return ""
}

func (d *DeliveryStatus) pending(c *CollectionStatus) string {
	switch {
	case d.State == pusher.Failing || d.State == pusher.Blocked || d.State == pusher.Paused || d.State == pusher.Starting:
		return "delivery is " + string(d.State)
	case d.ParkedCount+d.SuspectCount > 0:
		return "it rejects " + counted(d.ParkedCount+d.SuspectCount, "resource")
	case d.State == pusher.Waiting:
		return cmp.Or(c.Pending, "it waits for "+c.Name)
	case d.Backlog > 0:
		return "it has " + counted(int(d.Backlog), "change") + " to get"
	case d.Repairs > 0:
		return "it has " + counted(d.Repairs, "repair") + " to get"
	case d.State != pusher.Current || d.Checkpoint < c.Log.Last:
		return "it has changes to get"
	case d.Warning != "":
		return "its copy may be wrong, as its warning says"
	case d.Verification != nil && !d.Verification.WrongSince.IsZero():
		return "a verify has found its copy wrong"
	}
	return ""
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
