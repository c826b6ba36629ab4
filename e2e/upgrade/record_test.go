package upgrade

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"flag"
	"net/http"
	"os"
	"testing"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/sdtest"
	"github.com/sdgate/sdgate/pusher"
)

var recordWith = flag.String("record", "", "write the fixture anew, with this `binary` of the release")

func TestRecord(t *testing.T) {
	if *recordWith == "" {
		t.Skip("this writes the fixture, and needs -record")
	}
	w := newWorld(t, true)
	w.Binary = *recordWith

	// Two subscribers get the first states: the people from a snapshot, the topics by push.
	for _, name := range []string{"kept", "changed", "deleted"} {
		w.source.Put(base+name, "first <å>")
	}
	w.configure(map[string]string{"current": "", "lagging": ""})
	w.Start()
	w.push("Oslo", "oslo")
	w.push("Bergen", "bergen")
	w.push("Christiania", "christiania")
	sdtest.Eventually(t, "the first states", func() bool { return len(w.current.State()) == 6 && len(w.lagging.State()) == 6 })

	// One stops there, and a third starts there.
	w.configure(map[string]string{"current": "", "lagging": "paused: true", "late": "start: now"})
	w.Await("the new configuration", func(s rig.Status) bool {
		return s.Delivery("lagging", people).State == pusher.Paused && s.Delivery("lagging", topics).State == pusher.Paused &&
			s.Delivery("late", people).State == pusher.Current && s.Delivery("late", topics).State == pusher.Current
	})

	refuse(w.current, "parked", "given-up")
	w.source.Intercept(func(out http.ResponseWriter, r sdtest.Request) bool {
		if r.Resource == base+"failing" {
			out.WriteHeader(http.StatusInternalServerError)
		}
		return r.Resource == base+"failing"
	})
	for _, name := range []string{"parked", "given-up", "failing"} {
		w.source.Put(base+name, "first")
	}
	sdtest.Eventually(t, "the rejected states", func() bool { return len(w.late.State()) == 2 })
	w.source.Put(base+"changed", "second")
	w.source.Delete(base + "deleted")
	w.push("Bergen", "bergen", "bjorgvin")
	w.push("", "christiania")
	w.push("Stavanger", "stavanger")
	w.Await("two to be parked", func(s rig.Status) bool { return s.Delivery("current", people).ParkedCount == 2 })
	sdtest.Expect(t, "the exit code", w.Command("give-up", "current", "-r", base+"given-up", "--admin", w.Admin).Wait(), 0)
	w.Await("all to come to rest", func(s rig.Status) bool {
		c := s.Collection(people)
		return c.Waiting == 1 && c.FailingCount == 1 && s.Delivery("current", people).ParkedCount == 1 && len(w.late.Entries()) == 7 &&
			s.Delivery("current", people).Backlog+s.Delivery("current", topics).Backlog == 0
	})

	text, err := json.MarshalIndent(w.ask(), "", "\t")
	sdtest.Must(t, err)
	w.Stop()
	var packed bytes.Buffer
	store := zip.NewWriter(&packed)
	sdtest.Must(t, store.AddFS(os.DirFS(w.dataDir())))
	sdtest.Must(t, store.Close())
	sdtest.Must(t, os.WriteFile(storeFile, packed.Bytes(), 0o644))
	sdtest.Must(t, os.WriteFile(answersFile, append(text, '\n'), 0o644))
}
