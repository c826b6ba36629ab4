package view

import (
	"testing"

	"github.com/sdgate/sdgate/internal/reconcile"
)

func TestAnOrphanIsDeletedOnlyIfItIsKnownToBeGone(t *testing.T) {
	for name, c := range map[string]struct {
		orphans                  int
		moving, whole, confirmed bool
		deleted, stopped, owed   bool
	}{
		"a few":                         {orphans: 1, whole: true, deleted: true},
		"too many":                      {orphans: 2, whole: true, stopped: true},
		"too many, and confirmed":       {orphans: 2, whole: true, confirmed: true, deleted: true},
		"the base may lack them":        {orphans: 1, owed: true},
		"which no confirmation changes": {orphans: 1, confirmed: true, owed: true},
		"none, whatever the base lacks": {},
		"all, from another base":        {orphans: 10, moving: true, whole: true, deleted: true},
	} {
		got := judgeOrphans(c.orphans, 10, c.moving, c.whole, reconcile.Guard{MaxDelete: 10, Confirmed: c.confirmed})
		if got.deleted != c.deleted || (got.objection != "") != c.stopped || got.owed != c.owed {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
