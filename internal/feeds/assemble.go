package feeds

import (
	"fmt"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/spool"
)

// eachResource visits every resource that is not deleted, once.
//
// One that changes meanwhile moves beyond end, either before its turn or after. So the log
// is read on until it runs out, and from end on each resource is checked against those seen.
func (q *request) eachResource(end bridge.Position, visit func(*bridge.Fragment) error) error {
	seen := &seenSet{early: spool.New(q.scratchDir), late: map[bridge.Key]bool{}}
	defer seen.early.Close()
	reader := q.log.Reader(bridge.Position{})
	defer reader.Close()
	for {
		f, err := reader.Next(q.ctx, 0)
		if f == nil {
			return err
		}
		if f.Position.Sequence > end.Sequence && !seen.sorted {
			seen.sorted = true
			if err := seen.early.Sort(q.ctx); err != nil {
				return err
			}
		}
		if f.Deleted {
			continue
		}
		isNew, err := seen.add(f)
		if err == nil && isNew {
			err = visit(f)
		}
		if err != nil {
			return fmt.Errorf("%.200q: %w", f.Identifiers[0].IRI, err)
		}
	}
}

// seenSet keeps identifiers on disk until it is sorted, and the few after that in memory.
type seenSet struct {
	early  *spool.Spool
	sorted bool
	late   map[bridge.Key]bool
}

// add reports whether none of the fragment's identifiers has been seen.
func (s *seenSet) add(f *bridge.Fragment) (isNew bool, err error) {
	for _, id := range f.Identifiers {
		var known *spool.Group
		if s.sorted {
			known, err = s.early.Get(spool.Key(id.Key()), 0)
		} else {
			err = s.early.Add(spool.Key(id.Key()), nil)
		}
		if err != nil || known != nil || s.late[id.Key()] {
			return false, err
		}
	}
	if s.sorted {
		for _, id := range f.Identifiers {
			s.late[id.Key()] = true
		}
	}
	return true, nil
}
