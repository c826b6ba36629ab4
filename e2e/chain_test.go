package e2e

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/sdtest"
)

// putTopic gives a topic a name, or deletes it if that is empty.
func putTopic(source *sdtest.Source, n int, name string) {
	topic := ""
	if name != "" {
		topic = fmt.Sprintf(`<topic id="t%d"><subjectIdentifier href="%s"/><instanceOf><topicRef href="#thing"/></instanceOf><name><value>%s</value></name></topic>`+
			`<topic id="thing"><subjectIdentifier href="urn:thing"/></topic>`, n, sdtest.Resource(n), name)
	}
	source.PutRaw(sdtest.Resource(n), "application/x-tm+xml; version=2.0", []byte(`<topicMap xmlns="http://www.topicmaps.org/xtm/" version="2.0">`+topic+`</topicMap>`))
}

func putDescription(source *sdtest.Source, n int, value string) {
	if value == "" {
		source.Delete(sdtest.Resource(n))
	} else {
		source.Put(sdtest.Resource(n), value)
	}
}

var version = regexp.MustCompile(`version-\d+`)

// versions reduces a state to the versions in each fragment, whose layout a snapshot changes.
func versions(state func() map[string]string) func() map[string]string {
	return func() map[string]string {
		s := state()
		for resource, value := range s {
			s[resource] = fmt.Sprint(version.FindAllString(value, -1))
		}
		return s
	}
}

func TestAChainOfGatewaysEndsEqualToItsSource(t *testing.T) {
	t.Parallel()
	for name, put := range map[string]func(*sdtest.Source, int, string){"RDF": putDescription, "XTM": putTopic} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const changing, steady = 30, 10
			source, last := sourceOf(t, 0), sdtest.NewSubscriber(t)
			for n := range changing + steady {
				put(source, n, "version-0")
			}
			b := rig.Run(t, received)
			a := rig.Run(t, things(source.URL)+subscriber("b", b.Public+"/push/things"))
			b.Await("the first state", func(s rig.Status) bool { return s.Collection("things").Resources == changing+steady })

			done, changes := make(chan struct{}), sync.WaitGroup{}
			stop := sync.OnceFunc(func() { close(done); changes.Wait() })
			defer stop()
			changes.Go(func() {
				random := rand.New(rand.NewPCG(1, 2))
				for n := 1; ; n++ {
					select {
					case <-done:
						return
					case <-time.After(5 * time.Millisecond):
						put(source, random.IntN(changing), []string{"", fmt.Sprint("version-", n)}[min(1, random.IntN(4))])
					}
				}
			})
			c := rig.Run(t, things(b.Public+"/sdshare")+subscriber("last", last.URL))
			deletions := func() (n int) {
				for _, e := range last.Entries() {
					if e.Deleted {
						n++
					}
				}
				return n
			}
			sdtest.Eventually(t, "changes and deletions at the end", func() bool { return len(last.Entries()) > 2*(changing+steady) && deletions() > 5 })
			stop()

			sdtest.Converge(t, versions(source.State), versions(last.State))
			for _, e := range last.Entries() {
				for n := changing; n < changing+steady; n++ {
					if e.Deleted && e.Resource == sdtest.Resource(n) {
						t.Errorf("the deletion of %s is invented", e.Resource)
					}
				}
			}
			for _, g := range []*rig.Gateway{a, b, c} {
				g.Await("health", func(s rig.Status) bool { return s.Healthy })
			}
			if s := c.Status().Collection("things"); s.LastResync == nil || b.Status().Collection("things").Pushes.Refused != 0 {
				t.Errorf("no snapshot was loaded, or a push was refused: %+v", s)
			}
		})
	}
}

func TestTwoGatewaysThatPushToEachOtherFallQuiet(t *testing.T) {
	t.Parallel()
	const resources, rounds = 3, 150
	a, b := rig.Run(t, received), rig.Run(t, received)
	for g, other := range map[*rig.Gateway]*rig.Gateway{a: b, b: a} {
		g.Configure(received + subscriber("other", other.Public+"/push/things"))
	}
	caughtUp := func(s rig.Status) bool {
		d := s.Delivery("other", "things")
		return d.Healthy && d.Backlog == 0 && !d.LastSuccess.IsZero()
	}
	mustPush(t, a, feedOf(0, resources, "version-0"))
	a.Await("the first push", caughtUp)
	b.Await("the first echo", caughtUp)

	for n := 1; n <= rounds; n++ {
		mustPush(t, a, feedOf(0, resources, fmt.Sprint("version-", n)))
	}
	newest := fmt.Sprint(slices.Repeat([]string{fmt.Sprint("version-", rounds)}, resources))
	holds := func(g *rig.Gateway) string {
		return fmt.Sprint(version.FindAllString(pull(t, g.Public+"/sdshare/things/snapshot"), -1))
	}
	sdtest.Eventually(t, "the newest version at the second", func() bool { return holds(b) == newest })
	b.Await("the last echo", caughtUp)
	// Had the first logged any echo, it would have logged more than it was sent by us.
	if logged := a.Await("quiet", caughtUp).Collection("things").Logged; logged != resources*(rounds+1) || holds(a) != newest || holds(b) != newest {
		t.Errorf("the first logged %d changes; they hold %s and %s", logged, holds(a), holds(b))
	}
}
