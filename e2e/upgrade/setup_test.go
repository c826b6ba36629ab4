// Package upgrade tests that what a released sdgate has stored opens whole.
//
// testdata/format1.zip is a data folder that commit a582709 wrote, and format1.json is what
// that build answered about it. TestRecord made both, and tells their story.
package upgrade

import (
	"archive/zip"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/gateway"
	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestMain(m *testing.M) { rig.Main(m) }

const (
	storeFile   = "testdata/format1.zip"
	answersFile = "testdata/format1.json"

	base           = "http://example.org/"
	people, topics = "people", "topic.maps" // polled RDF, and received XTM
)

// names are all that the logs have known a resource by.
var names = []string{"kept", "changed", "deleted", "parked", "given-up", "oslo", "bergen", "bjorgvin", "christiania", "stavanger"}

// answers is what a gateway says that it holds.
type answers struct {
	Cursor  time.Time
	Feeds   map[string][]listed // by collection
	Lookups map[string][]gateway.Found
}

// listed is an entry of a served fragments feed, with what its link leads to.
type listed struct{ ID, Updated, Resource, Link, Body string }

// world is a gateway with its source and its subscribers. A cursor belongs to its source's
// URL, so the source has a fixed one, and is reached through a proxy.
type world struct {
	*rig.Gateway
	t                      *testing.T
	source                 *sdtest.Source
	current, lagging, late *sdtest.Subscriber
}

func newWorld(t *testing.T, snapshot bool, env ...string) *world {
	w := &world{
		t: t, source: sdtest.NewSource(t, sdtest.SourceOptions{Snapshot: snapshot}),
		current: sdtest.NewSubscriber(t), lagging: sdtest.NewSubscriber(t), late: sdtest.NewSubscriber(t),
	}
	w.Gateway = rig.New(t, "", append(env, "HTTP_PROXY="+w.source.Address(""))...)
	return w
}

// configure sets the subscribers, each with its further keys.
func (w *world) configure(keys map[string]string) {
	config := "collections:\n" +
		"  people: {poll: {url: \"http://source.example/collection\", interval: 100ms}, serve: {anonymous: true}}\n" +
		"  topic.maps: {receive: {anonymous: true}, serve: {anonymous: true}}\nsubscribers:\n"
	urls := map[string]string{"current": w.current.URL, "lagging": w.lagging.URL, "late": w.late.URL}
	for name, more := range keys {
		config += fmt.Sprintf("  %s: {url: %q, collections: [people, topic.maps], %s}\n", name, urls[name], more)
	}
	w.Configure(config)
}

// refuse has a subscriber reject any batch that holds one of some resources.
func refuse(s *sdtest.Subscriber, resources ...string) {
	s.Respond(func(b sdtest.Batch) sdtest.Response {
		for _, e := range b.Entries {
			if slices.Contains(resources, strings.TrimPrefix(e.Resource, base)) {
				return sdtest.Response{Status: http.StatusInternalServerError, Body: e.ID}
			}
		}
		return sdtest.Response{}
	})
}

// push sends a topic with some identifiers. With no name, it is a deletion.
func (w *world) push(name string, identifiers ...string) {
	w.t.Helper()
	var entry, topic string
	for _, id := range identifiers {
		entry += "<s:TopicSI>" + base + id + "</s:TopicSI>"
		topic += `<subjectIdentifier href="` + base + id + `"/>`
	}
	if name != "" {
		topic += "<name><value>" + name + "</value></name>"
	}
	feed := `<feed xmlns="http://www.w3.org/2005/Atom" xmlns:s="http://www.egovpt.org/sdshare"><s:ServerSrcLocatorPrefix>` + base +
		`map</s:ServerSrcLocatorPrefix><entry><id>urn:change</id>` + entry + `<content type="application/x-tm+xml">` +
		`<topicMap xmlns="http://www.topicmaps.org/xtm/" version="2.1"><topic>` + topic + `</topic></topicMap></content></entry></feed>`
	resp, err := http.Post(w.Public+"/push/"+topics, "application/atom+xml", strings.NewReader(feed))
	w.read(resp, err)
	sdtest.Must(w.t, resp.Body.Close())
}

func (w *world) pull(path string) string {
	w.t.Helper()
	resp, err := http.Get(w.Public + "/sdshare/" + path)
	body := w.read(resp, err)
	sdtest.Must(w.t, resp.Body.Close())
	return body
}

func (w *world) read(resp *http.Response, err error) string {
	w.t.Helper()
	sdtest.Must(w.t, err)
	body, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode != http.StatusOK {
		w.t.Fatalf("%s gives %s (%v): %s", resp.Request.URL, resp.Status, err, body)
	}
	return string(body)
}

// ask reads all that the gateway will say of its logs and its subscribers.
func (w *world) ask() answers {
	w.t.Helper()
	a := answers{Cursor: w.Status().Collection(people).Cursor, Feeds: map[string][]listed{}, Lookups: map[string][]gateway.Found{}}
	for _, collection := range []string{people, topics} {
		var feed struct {
			Entries []struct {
				ID       string `xml:"id"`
				Updated  string `xml:"updated"`
				Resource string `xml:"resource"`
				Links    []struct {
					Href string `xml:"href,attr"`
				} `xml:"link"`
			} `xml:"entry"`
		}
		sdtest.Must(w.t, xml.Unmarshal([]byte(w.pull(collection+"/fragments")), &feed))
		for _, e := range feed.Entries {
			link := e.Links[0].Href
			a.Feeds[collection] = append(a.Feeds[collection], listed{e.ID, e.Updated, e.Resource, link, w.pull(collection + "/" + link)})
		}
	}
	for _, name := range names {
		var lookup gateway.Lookup
		_, body := w.Get("/api/v1/lookup?uri=" + url.QueryEscape(base+name))
		sdtest.Must(w.t, json.Unmarshal([]byte(body), &lookup))
		a.Lookups[name] = lookup.Found
	}
	return a
}

// recorded returns what the released build answered.
func recorded(t *testing.T) (a answers) {
	text, err := os.ReadFile(answersFile)
	sdtest.Must(t, err)
	sdtest.Must(t, json.Unmarshal(text, &a))
	return a
}

// unpack copies the released build's data folder to dir.
func unpack(t *testing.T, dir string) {
	store, err := zip.OpenReader(storeFile)
	sdtest.Must(t, err)
	sdtest.Must(t, os.CopyFS(dir, store))
	sdtest.Must(t, store.Close())
}

func (w *world) dataDir() string { return filepath.Join(w.Dir, "sdgate-data") }
