//go:build linux

package fault

import (
	"testing"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestABackupOfAClusterRestoresToAnotherThatThenLosesItsLeader(t *testing.T) {
	t.Parallel()
	s := newSite(t, startCluster(t).setting(), 1)
	g := s.run()
	s.flow()
	sdtest.Expect(t, "the exit code of backup", g.Command("backup", "backup", "--admin", g.Admin).Wait(), 0)
	s.flow()
	g.Stop()

	other := startCluster(t)
	g.Env = append(g.Env, other.setting())
	sdtest.Expect(t, "the exit code of restore", g.Command("restore", "backup").Wait(), 0)
	g.Start()
	s.flow()
	other.leader(logStream).kill()
	s.flow()
	g.Await("a log that is released and sound", func(status rig.Status) bool {
		c := status.Collection("data")
		return c.UpToDate && c.Log.Damaged.IsZero() && !c.Log.Restore.Released.IsZero()
	})
}
