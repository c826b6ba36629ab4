package ops

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestCopyOfTheDataFolderRestoresAnEmbeddedGateway(t *testing.T) {
	t.Parallel()
	w := newWorld(t).start().settle()
	w.push("urn:before")
	data, backup := filepath.Join(w.Dir, "sdgate-data"), t.TempDir()
	replace := func(to, from string) {
		w.Stop()
		if err := errors.Join(os.RemoveAll(to), os.CopyFS(to, os.DirFS(from))); err != nil {
			t.Fatal(err)
		}
		w.Start()
	}
	replace(backup, data)
	w.push("urn:after")
	w.source.Put(sdtest.Resource(0), "second")
	w.settle().Stop()
	w.source.Delete(sdtest.Resource(1))
	w.Start()

	replace(data, backup)
	w.source.Put(sdtest.Resource(2), "third")
	wantText(t, w.settle().sdgate(0, "lookup", sdtest.Resource(0)), "second")
	w.sdgate(0, "lookup", "urn:before")
	w.sdgate(1, "lookup", "urn:after")
}

func TestWarningsOfARolledBackStoreLastUntilAnOperatorEndsThem(t *testing.T) {
	t.Parallel()
	nats := sdtest.StartNATS(t)
	w := newWorld(t).start("SDGATE_NATS_URL=" + nats.URL).settle()
	restore := nats.Backup()
	w.source.Put(sdtest.Resource(0), "second")
	w.settle().push("urn:after")
	restore()

	warned := func(delivery, inbox bool) func(rig.Status) bool {
		return func(s rig.Status) bool {
			d := s.Delivery("search", "things")
			return s.Healthy != inbox && d.State == "current" && (d.Warning != "") == delivery && (s.Collection("inbox").Warning != "") == inbox
		}
	}
	w.Await("both warnings", warned(true, true))
	w.sdgate(0, "replay", "search")
	w.Await("one warning", warned(false, true))
	wantText(t, w.sdgate(0, "resync", "inbox", "--confirm"), "complete")
	w.Await("no warning", warned(false, false))
	w.Restart()
	w.settle().Await("still none", warned(false, false))
}
