package view

import (
	"fmt"
	"time"

	"github.com/sdgate/sdgate/internal/origin"
	"github.com/sdgate/sdgate/poller"
)

func (s *session) Report(time.Duration) error {
	s.status.Update(func(status *poller.Status) {
		origin.Show(s.job, status)
		status.Warning = s.job.Cursor.Warning() // and not what an earlier origin left out
		status.Read, status.Waiting = s.view.Position.Sequence, 0
		if s.reader != nil {
			status.Waiting = int(s.reader.Pending())
		}
		status.Snapshot = poller.Progress{}
		if pass := s.view.Pass; s.waitsFor != "" {
			status.Snapshot = poller.Progress{Reason: "it waits for " + s.waitsFor, Phase: poller.Queued}
		} else if pass != nil {
			status.Snapshot = poller.Progress{Reason: pass.Reason, Phase: poller.Comparing}
		} else if s.base.Loading && !s.isLoaded {
			status.Snapshot = poller.Progress{Reason: "the first load of " + s.base.name + " is not in yet", Phase: poller.Queued}
		}
		s.showLeftOut(status)
		s.showLastPass(status)
	})
	return nil
}

func (s *session) showLeftOut(status *poller.Status) {
	status.FailingCount, status.Failing = len(s.view.LeftOut), nil
	for _, l := range s.view.LeftOut {
		status.Failing = append(status.Failing, poller.Failing{Resource: l.Resource, Reason: l.Reason, Since: l.Since})
	}
	if s.view.More && status.Warning == "" {
		status.Warning = fmt.Sprintf("more resources were left out than the %d that can be named; sdgate resync %s lists them anew", maxLeftOut, s.env.Collection)
	}
}

// showLastPass adds what may be a mistyped property, which would hide nothing.
func (s *session) showLastPass(status *poller.Status) {
	if s.job.Last.Finished.IsZero() {
		return
	}
	for _, property := range s.view.Unseen {
		if status.Resources > 0 && s.view.Pass == nil {
			status.LastResync.Notes = append(status.LastResync.Notes, "omit has removed nothing for "+property+"; check its spelling")
		}
	}
}
