package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/sdtest"
)

const thingsStream = "sdgate-log-things"

func dataOf(g *rig.Gateway) string { return filepath.Join(g.Dir, "sdgate-data") }

func statusOf(t *testing.T, url string) int {
	resp, err := senders.Get(url)
	sdtest.Must(t, err)
	sdtest.Must(t, resp.Body.Close())
	return resp.StatusCode
}

func awaitCurrent(g *rig.Gateway, subscriber string) {
	g.Await("delivery", func(s rig.Status) bool { return s.Delivery(subscriber, "things").State == "current" })
}

// large fills three blocks with 100 resources.
var large = sdtest.Padding

func TestADamagedLogOfAPolledCollectionMendsItself(t *testing.T) {
	t.Parallel()
	for _, damage := range []string{"cut last block", "zeroed middle block"} {
		t.Run(damage, func(t *testing.T) {
			t.Parallel()
			source, search := sdtest.NewSource(t, sdtest.SourceOptions{Snapshot: true}), sdtest.NewSubscriber(t)
			fill(source, 100, large)
			source.Forget(source.Now())
			g := rig.Run(t, things(source.URL)+subscriber("search", search.URL, "paused: true"))
			g.Await("the load", func(s rig.Status) bool { return s.Collection("things").LastResync != nil })
			awaitIdle(g)
			g.Stop()

			sdtest.Damages[damage](t, dataOf(g), thingsStream)
			g.Edit("paused: true", "")
			g.Start()
			converge(t, source, search)
			g.Await("no warning", func(s rig.Status) bool { return s.Healthy && s.Collection("things").Warning == "" })
		})
	}
}

func TestADamagedLogOfAReceivedCollectionSaysSoAndDeletesNothing(t *testing.T) {
	t.Parallel()
	early, late := sdtest.NewSubscriber(t), sdtest.NewSubscriber(t)
	g := rig.Run(t, strings.Replace(received, "    serve", "    history: 1h\n    serve", 1)+subscriber("early", early.URL))
	// What is lost made a deleted resource again.
	deletion := strings.Replace(feedOf(99, 100, "gone"), string(sdtest.Fragment(sdtest.Resource(99), "gone")), `<RDF xmlns="http://www.w3.org/1999/02/22-rdf-syntax-ns#"/>`, 1)
	mustPush(t, g, deletion)
	mustPush(t, g, feedOf(0, 100, large))
	sdtest.Eventually(t, "all of them", func() bool { return len(early.State()) == 100 })
	awaitCurrent(g, "early")
	g.Kill()

	sdtest.Damages["cut last block"](t, dataOf(g), thingsStream)
	g.Edit("subscribers:\n", "subscribers:\n"+subscriber("late", late.URL))
	g.Start()
	s := g.Await("the warning", func(s rig.Status) bool { return !s.Healthy && s.Collection("things").Warning != "" })
	wantText(t, "the warning", s.Collection("things").Warning, "lacks", "push everything again")
	snapshot := g.Public + "/sdshare/things/snapshot"
	sdtest.Expect(t, "the snapshot's status", statusOf(t, snapshot), http.StatusAccepted)

	mustPush(t, g, feedOf(100, 101, "later"))
	sdtest.Eventually(t, "the rest", func() bool {
		return early.State()[sdtest.Resource(100)] != "" && late.State()[sdtest.Resource(100)] != ""
	})
	sdtest.Expect(t, "what the early subscriber holds", len(early.State()), 101)

	sent := len(early.Entries())
	sdtest.Expect(t, "the exit code", g.Command("replay", "early", "--admin", g.Admin).Wait(), 0)
	sdtest.Eventually(t, "the replay", func() bool { return len(early.Entries()) >= sent+len(late.State()) })
	sdtest.Expect(t, "what it holds after a replay", len(early.State()), 101)

	mustPush(t, g, feedOf(0, 100, large))
	sdtest.Expect(t, "the exit code", g.Command("resync", "things", "--confirm", "--admin", g.Admin).Wait(), 0)
	sdtest.Converge(t, early.State, late.State)
	sdtest.Expect(t, "the snapshot's status then", statusOf(t, snapshot), http.StatusOK)
}

// smallDisk returns a folder on a disk of its own, and a function that fills the disk.
func smallDisk(t *testing.T) (dir string, fill func() (free func())) {
	disk, err := sdtest.MountDisk(t)
	if err != nil {
		t.Skipf("this needs the right to mount: %v", err)
	}
	return disk.Dir, disk.Fill
}

func TestAFullDiskIsNamedAndAllGoesOnOnceThereIsRoom(t *testing.T) {
	t.Parallel()
	for _, when := range []string{"while running", "while stopped", "under writes", "by the log itself"} {
		t.Run(when, func(t *testing.T) {
			t.Parallel()
			dir, fill := smallDisk(t)
			search := sdtest.NewSubscriber(t)
			g := rig.Run(t, received+subscriber("search", search.URL), "SDGATE_DATA_DIR="+dir+"/data")
			mustPush(t, g, feedOf(0, 10, "first"))

			accepted := 10
			var free func()
			var pushing sync.WaitGroup
			switch when {
			case "while stopped":
				g.Stop()
				free = fill()
				g.Launch()
			case "by the log itself": // which stops short of the reserve, so that no write fails
				ballast := dir + "/ballast"
				sdtest.Must(t, os.WriteFile(ballast, make([]byte, 42<<20), 0o600))
				free = func() { sdtest.Must(t, os.Remove(ballast)) }
				for pushTo(g.Public, feedOf(accepted, accepted+5, large)) == nil {
					accepted += 5
				}
			case "under writes":
				pushing.Go(func() {
					for pushTo(g.Public, feedOf(accepted, accepted+5, "first")) == nil {
						accepted += 5
					}
				})
				fallthrough
			default:
				free = fill()
			}
			pushing.Wait()
			wantText(t, "the refusal", fmt.Sprint(pushTo(g.Public, feedOf(0, 10, large))), "503")
			g.Await("the disk to be named", func(s rig.Status) bool {
				return !s.Healthy && strings.Contains(s.Error+s.Collection("things").Error, "is full")
			})

			free()
			sdtest.Eventually(t, "a push to be taken", func() bool { return pushTo(g.Public, feedOf(0, 1, "second")) == nil })
			sdtest.Eventually(t, "all that was accepted", func() bool {
				return len(search.State()) >= accepted && search.State()[sdtest.Resource(0)] == "second"
			})
			g.Await("health", func(s rig.Status) bool { return s.Healthy })
		})
	}
}

func TestOverAThousandSubscribersFollowOneLog(t *testing.T) {
	t.Parallel()
	const count = 1100
	all, config := sdtest.NewSubscriber(t), received
	for n := range count {
		config += subscriber(fmt.Sprint("s", n), all.URL)
	}
	g := rig.Run(t, config)
	mustPush(t, g, feedOf(0, 1, "first"))
	sdtest.Eventually(t, "all of them", func() bool { return len(all.Entries()) == count })
	sdtest.Expect(t, "the feed's status", statusOf(t, g.Public+"/sdshare/things/fragments"), http.StatusOK)
}

func TestTheManualsPermissionsAreEnough(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../docs/nats.md")
	sdtest.Must(t, err)
	permissions := string(regexp.MustCompile("(?s)```text\n(permissions.*?)```").FindSubmatch(page)[1])
	start := func(permissions string) (*sdtest.NATS, []string) {
		nats := sdtest.StartNATSWith(t, "authorization: {users: [{user: old, password: old}, {user: gate, password: gate, "+permissions+"}]}")
		return nats, []string{"SDGATE_NATS_URL=" + nats.URL, "SDGATE_NATS_USER=gate", "SDGATE_NATS_PASSWORD=gate"}
	}

	// A migration, two replicas, a backlog, a sweep, a backup and a removal.
	nats, env := start(permissions)
	asOld := strings.Replace(nats.URL, "//", "//old:old@", 1)
	sdtest.NewFormat1(t, asOld, "things").Put("urn:old", "text")
	search, config := sdtest.NewSubscriber(t), strings.Replace(received, "    serve", "    history: 1s\n    serve", 1)
	first := rig.Run(t, config, env...)
	mustPush(t, first, feedOf(0, 100, "first"))
	mustPush(t, first, feedOf(0, 1, "second"))
	second := rig.Run(t, config+subscriber("search", search.URL), env...)
	sdtest.Eventually(t, "the backlog", func() bool { return len(search.State()) == 101 })
	second.Await("both replicas", func(s rig.Status) bool { return s.Healthy && s.Collection("things").Pushes.Servers == 2 })
	sdtest.Eventually(t, "the sweep", func() bool { return sdtest.Stored(t, asOld, thingsStream) == 102 })
	sdtest.Expect(t, "the exit code of backup", second.Command("backup", "backup", "--admin", second.Admin).Wait(), 0)
	first.Stop()
	second.Configure("")
	sdtest.Eventually(t, "the removal", func() bool {
		return second.Command("remove", "collection", "things", "--admin", second.Admin).Wait() == 0
	})
	if output := first.Output() + second.Output(); strings.Contains(output, "permissions") {
		t.Error(output)
	}

	_, env = start(permissions)
	if restore := rig.Exec(t, second.Dir, env, "restore", "backup"); restore.Wait() != 0 {
		t.Error(restore.Output())
	}

	_, env = start(strings.Replace(permissions, `"sdgate.>"`, `"sdgate.control.>"`, 1))
	g := rig.Run(t, received, env...)
	wantText(t, "the refusal", fmt.Sprint(pushTo(g.Public, feedOf(0, 2, "first"))), "503", "permissions", "sdgate.changes.things")
}

// topicPush names a topic by some identifiers. With no name it is a deletion.
func topicPush(name string, identifiers ...string) string {
	var entry, topic string
	for _, id := range identifiers {
		entry += "<s:TopicSI>" + id + "</s:TopicSI>"
		topic += `<subjectIdentifier href="` + id + `"/>`
	}
	if name != "" {
		topic += "<name><value>" + name + "</value></name>"
	}
	return `<feed xmlns="http://www.w3.org/2005/Atom" xmlns:s="http://www.egovpt.org/sdshare"><entry><id>urn:change</id>` + entry +
		`<content type="application/x-tm+xml"><topicMap xmlns="http://www.topicmaps.org/xtm/" version="2.1"><topic>` + topic + `</topic></topicMap></content></entry></feed>`
}

func TestWhoeverLagsBehindARenamedTopicIsToldItsOldIdentifier(t *testing.T) {
	t.Parallel()
	follower, lagging, downstream := sdtest.NewSubscriber(t), sdtest.NewSubscriber(t), rig.Run(t, received)
	g := rig.Run(t, received+subscriber("follower", follower.URL)+subscriber("lagging", lagging.URL, "paused: false")+
		subscriber("gateway", downstream.Public+"/push/things", "paused: false"))
	puller := rig.Run(t, things(g.Public+"/sdshare/things", "snapshot: never"))
	holds := func(other *rig.Gateway, uri string) bool {
		return other.Command("lookup", uri, "--admin", other.Admin).Wait() == 0
	}
	mustPush(t, g, topicPush("one", "urn:a"))
	sdtest.Eventually(t, "the topic", func() bool {
		return len(lagging.Entries()) == 1 && holds(downstream, "urn:a") && holds(puller, "urn:a")
	})
	awaitIdle(puller)
	puller.Stop()
	g.Edit("paused: false", "paused: true")
	g.Edit("paused: false", "paused: true")
	g.Await("the pause", func(s rig.Status) bool {
		return s.Delivery("lagging", "things").State == "paused" && s.Delivery("gateway", "things").State == "paused"
	})

	for i, push := range []string{topicPush("two", "urn:b", "urn:a"), topicPush("three", "urn:b"), topicPush("four", "urn:b")} {
		mustPush(t, g, push)
		sdtest.Eventually(t, "the follower", func() bool { return len(follower.Entries()) == i+2 })
	}
	g.Edit("paused: true", "")
	g.Edit("paused: true", "")
	puller.Start()
	sdtest.Eventually(t, "the last state", func() bool {
		return len(lagging.Entries()) == 2 && holds(downstream, "urn:b") && holds(puller, "urn:b")
	})
	sdtest.Expect(t, "what the one that lagged is told", lagging.Entries()[1].Identifiers, []string{"urn:b", "urn:a"})
	if holds(downstream, "urn:a") || holds(puller, "urn:a") {
		t.Error("a gateway downstream keeps the old identifier")
	}

	// One that is up to date is told no more than the source said.
	sdtest.Eventually(t, "a change with one identifier", func() bool {
		before := len(follower.Entries())
		mustPush(t, g, topicPush(fmt.Sprint("again ", before), "urn:b"))
		sdtest.Eventually(t, "the follower", func() bool { return len(follower.Entries()) > before })
		return slices.Equal(follower.Entries()[before].Identifiers, []string{"urn:b"})
	})
}

func TestADeletionLeavesOnceAllHaveItAndWhoeverMissedItIsTold(t *testing.T) {
	t.Parallel()
	slow, away := sdtest.NewSubscriber(t), sdtest.NewSubscriber(t)
	config := strings.Replace(received, "    serve", "    deletions: 1s\n    serve", 1)
	g := rig.Run(t, config+subscriber("slow", slow.URL)+subscriber("away", away.URL))
	puller := rig.Run(t, things(g.Public+"/sdshare/things", "overlap: 0s"))
	for _, name := range []string{"kept", "also-kept", "waits", "gone"} {
		mustPush(t, g, topicPush(name, "urn:"+name))
	}
	sdtest.Eventually(t, "the topics", func() bool { return len(slow.State()) == 4 && len(away.State()) == 4 })
	puller.Await("the topics", func(s rig.Status) bool { return s.Collection("things").Resources == 4 })
	awaitIdle(puller)
	puller.Stop()
	g.Configure(config + subscriber("slow", slow.URL, "paused: true"))
	g.Await("one subscriber", func(s rig.Status) bool { return len(s.Deliveries) == 1 && s.Deliveries[0].State == "paused" })

	// The first deletion is delivered and may go. The second waits for the paused subscriber.
	feed := g.Public + "/sdshare/things/fragments"
	mustPush(t, g, topicPush("", "urn:gone"))
	g.Edit("paused: true", "paused: false")
	sdtest.Eventually(t, "the deletion", func() bool { return len(slow.State()) == 3 })
	g.Edit("paused: false", "paused: true")
	g.Await("the pause", func(s rig.Status) bool { return s.Deliveries[0].State == "paused" })
	mustPush(t, g, topicPush("", "urn:waits"))
	sdtest.Eventually(t, "the first to leave", func() bool { return !strings.Contains(pull(t, feed), "urn:gone") })
	sdtest.Expect(t, "the status of an old since", statusOf(t, feed+"?since=2020-01-01T00:00:00Z"), http.StatusGone)

	puller.Start()
	puller.Await("a resync", func(s rig.Status) bool {
		c := s.Collection("things")
		return c.Resources == 2 && c.Healthy && c.Warning == ""
	})
	wantText(t, "the feed", pull(t, feed), "urn:waits")

	g.Configure(config + subscriber("slow", slow.URL) + subscriber("away", away.URL))
	s := g.Await("the warning", func(s rig.Status) bool { return s.Delivery("away", "things").Warning != "" })
	wantText(t, "the warning", s.Delivery("away", "things").Warning, "left the log while the subscriber was away")
	sdtest.Expect(t, "the other's warning", s.Delivery("slow", "things").Warning, "")
	sdtest.Expect(t, "the exit code", g.Command("replay", "away", "--admin", g.Admin).Wait(), 0)
	g.Await("its end", func(s rig.Status) bool { return s.Delivery("away", "things").Warning == "" })
}
