package e2e

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/sdtest"
	"github.com/sdgate/sdgate/pusher"
)

func TestConfigMapSwapIsNoticed(t *testing.T) {
	t.Parallel()
	source, search, archive := sourceOf(t, 3), sdtest.NewSubscriber(t), sdtest.NewSubscriber(t)
	g := rig.New(t, "", "SDGATE_CONFIG=mount")
	mount := func(name string) string { return filepath.Join(g.Dir, "mount", name) }
	publish := func(version, config string) { // as the kubelet does
		g.WriteFile("mount/"+version+"/sdgate.yaml", config)
		if err := errors.Join(os.Symlink(version, mount("..data_tmp")), os.Rename(mount("..data_tmp"), mount("..data"))); err != nil {
			t.Fatal(err)
		}
	}
	config := things(source.URL) + subscriber("search", search.URL)
	publish("..1", config)
	if err := os.Symlink("..data/sdgate.yaml", mount("sdgate.yaml")); err != nil {
		t.Fatal(err)
	}
	g.Start()
	converge(t, source, search)

	publish("..2", config+subscriber("archive", archive.URL))
	if err := os.RemoveAll(mount("..1")); err != nil {
		t.Fatal(err)
	}
	converge(t, source, archive)

	// A worker's counts start again with it, so these show that the others ran on.
	source.Delete(sdtest.Resource(0))
	g.Await("counts from the start", func(s rig.Status) bool {
		return s.Delivery("search", "things").Delivered == 4 && s.Collection("things").Logged == 4
	})
}

func TestChangedSecretIsNoticed(t *testing.T) {
	t.Parallel()
	source, search := sourceOf(t, 3), sdtest.NewSubscriber(t)
	search.Respond(func(b sdtest.Batch) sdtest.Response {
		if got := b.Request.Header.Get("Authorization"); got != "Bearer new-secret" {
			return sdtest.Response{Status: http.StatusUnauthorized, Body: "bad token: " + got}
		}
		return sdtest.Response{}
	})
	g := rig.New(t, things(source.URL)+subscriber("search", search.URL, `auth: {bearer: "${file:token}"}`))
	g.WriteFile("token", "old-secret\n")
	g.Start()
	s := g.Await("a refusal", func(s rig.Status) bool { return s.Delivery("search", "things").Error != "" })
	wantText(t, "the error", s.Delivery("search", "things").Error, "401", search.URL, "check auth")
	wantNoSecret(t, g, "old-secret")

	g.WriteFile("token", "new-secret\n")
	converge(t, source, search)
}

func TestBadEntryKeepsItsLastGoodDefinitionWhileOthersApply(t *testing.T) {
	t.Parallel()
	source, search, archive := sourceOf(t, 3), sdtest.NewSubscriber(t), sdtest.NewSubscriber(t)
	g := rig.Run(t, things(source.URL)+subscriber("search", search.URL))
	converge(t, source, search)

	g.Configure(things(source.URL) + subscriber("search", search.URL, "pasued: true") + subscriber("archive", archive.URL))
	converge(t, source, archive)
	wantOnlyNews(t, source, map[*sdtest.Subscriber]int{search: 3})
	s := g.Status()
	wantText(t, "the status", strings.Join(s.Config.Errors, "\n"), "sdgate.yaml:5", "pasued", "paused")
	if s.Healthy || !g.Ready() {
		t.Errorf("healthy is %t and ready is %t; want unhealthy but ready", s.Healthy, g.Ready())
	}

	g.Edit(", pasued: true", "")
	g.Await("health", func(s rig.Status) bool { return s.Healthy })
}

func TestRemovedSubscriberKeepsItsCheckpoint(t *testing.T) {
	t.Parallel()
	source, search := sourceOf(t, 3), sdtest.NewSubscriber(t)
	g := rig.Run(t, things(source.URL)+subscriber("search", search.URL))
	converge(t, source, search)

	g.Configure(things(source.URL))
	g.Await("the removal", func(s rig.Status) bool { return len(s.Deliveries) == 0 })
	g.Restart()
	source.Delete(sdtest.Resource(0))
	g.Await("the change to be logged", func(s rig.Status) bool { return s.Collection("things").Logged == 1 })
	if got := len(search.Entries()); got != 3 {
		t.Fatalf("a removed subscriber has %d entries, want the 3 that it had", got)
	}

	g.Configure(things(source.URL) + subscriber("search", search.URL))
	converge(t, source, search)
	wantOnlyNews(t, source, map[*sdtest.Subscriber]int{search: 4})
}

func TestMovedSubscriberKeepsItsPlace(t *testing.T) {
	t.Parallel()
	source, before, after := sourceOf(t, 3), sdtest.NewSubscriber(t), sdtest.NewSubscriber(t)
	g := rig.Run(t, things(source.URL)+subscriber("search", before.URL))
	g.Await("the first load", func(s rig.Status) bool { return s.Delivery("search", "things").Delivered == 3 })

	g.Edit(before.URL, after.URL)
	g.Await("a new worker", func(s rig.Status) bool {
		d := s.Delivery("search", "things")
		return d.URL == after.URL && d.State == pusher.Current && d.Delivered < 3
	})
	wantOnlyNews(t, source, map[*sdtest.Subscriber]int{after: 0})
	if got := len(before.Entries()); got != 3 {
		t.Errorf("the old URL has %d entries, want the 3 that it had", got)
	}
}

func TestRestartWithABrokenFileRunsOnTheLastGoodOne(t *testing.T) {
	t.Parallel()
	source, search := sourceOf(t, 3), sdtest.NewSubscriber(t)
	g := rig.Run(t, things(source.URL)+subscriber("search", search.URL))
	converge(t, source, search)

	g.Stop()
	g.Configure("collections: [\n")
	g.Start()
	wantOnlyNews(t, source, map[*sdtest.Subscriber]int{search: 3})
	wantText(t, "the status", strings.Join(g.Status().Config.Errors, "\n"), "sdgate.yaml:")
}
