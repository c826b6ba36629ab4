package formats

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/sdtest"
	"github.com/sdgate/sdgate/pusher"
)

func TestResourcePushIsOneResourceARequest(t *testing.T) {
	t.Parallel()
	const odd = "http://example.org/a?b=c&d+e#f"
	r := newRecorder(t)
	g := rig.Run(t, received+subscriber("crm", r.URL+"?tenant=1", "format: resource"))
	push(t, g, "<"+odd+"> <urn:p> \"blå\\nbær\" .\n<urn:b> <urn:p> \"b\" .\n<urn:b> <urn:q> \"c\" .\n", odd, "urn:b")
	r.await(t, 2)
	push(t, g, "", "urn:b")

	got := map[string][]string{}
	for _, request := range r.await(t, 3) {
		resource := request.Query.Get("resource")
		got[resource] = append(got[resource], string(request.Body))
		sdtest.Expect(t, "the type", request.Header.Get("Content-Type"), "text/plain; charset=utf-8")
		sdtest.Expect(t, "the query", request.Query, url.Values{"tenant": {"1"}, "resource": {resource}, "graph": {"urn:sdgate:collection:things"}})
	}
	sdtest.Expect(t, "the bodies", got, map[string][]string{
		odd:     {"<" + odd + "> <urn:p> \"blå\\nbær\" .\r\n"},
		"urn:b": {"<urn:b> <urn:p> \"b\" .\r\n<urn:b> <urn:q> \"c\" .\r\n", ""},
	})
}

func TestResourcesPassFromGatewayToGateway(t *testing.T) {
	t.Parallel()
	end := sdtest.NewSubscriber(t)
	far := rig.Run(t, received+subscriber("end", end.URL))
	near := rig.Run(t, received+subscriber("far", far.Public+"/push/things", "format: resource", "gzip: true"))
	holds := func(want map[string]string) {
		t.Helper()
		sdtest.Converge(t, func() map[string]string { return want }, end.State)
	}
	a, b, c := `<urn:a> <urn:p> "1" .`, `<urn:b> <urn:p> "2" .`, `<urn:c> <urn:p> "3" .`
	push(t, near, a+"\r\n"+b+"\r\n", "urn:a", "urn:b")
	holds(map[string]string{"urn:a": a + "\r\n", "urn:b": b + "\r\n"})

	for name, bad := range map[string]struct{ query, body, reason string }{
		"a misspelt resource":     {"resource=urn:a", c, "no statement in the body is about"},
		"one misspelt in a batch": {"resource=urn:a&resource=urn:b", a + "\n" + c, "not among the resource parameters"},
		"an unreadable parameter": {"resource=urn:a&resource=urn:%zz", "", "percent-encode"},
		"a relative resource":     {"resource=urn:a&resource=b", "", "not an absolute URI"},
		"a body that is cut off":  {"resource=urn:a&resource=urn:b", a + "\n<urn:b> <urn:p", "line 2"},
		"a page of HTML":          {"resource=urn:a", "<html><body>Sign in</body></html>", "not valid"},
	} {
		status, answer := post(t, near.Public+"/push/things?"+bad.query, nTriples, bad.body)
		sdtest.Expect(t, "the status for "+name, status, http.StatusBadRequest)
		expectText(t, "the answer to "+name, answer, bad.reason)
	}

	// A resource of a batch that has no statement is deleted.
	status, _ := post(t, near.Public+"/push/things?resource=urn:b&resource=urn:c", "text/turtle", "@prefix u: <urn:> . u:c u:p '3' .")
	sdtest.Expect(t, "the status for Turtle", status, http.StatusOK)
	holds(map[string]string{"urn:a": a + "\r\n", "urn:c": c + "\r\n"})
	push(t, near, "", "urn:a", "urn:c")
	holds(map[string]string{})
}

func TestATopicMapIsNeverDroppedByAFormatForRDF(t *testing.T) {
	t.Parallel()
	const topic, xtm = "http://example.org/topic", "application/x-tm+xml"
	const open = `<topicMap xmlns="http://www.topicmaps.org/xtm/" version="2.0">`
	source := sdtest.NewSource(t, sdtest.SourceOptions{})
	source.PutRaw(topic, xtm, []byte(open+`<topic id="t"><subjectIdentifier href="`+topic+`"/><name><value>T</value></name></topic></topicMap>`))
	parks, blocks := newRecorder(t), newRecorder(t)
	g := rig.Run(t, polled(source)+subscriber("store", parks.URL, "format: sparql")+subscriber("crm", newRecorder(t).URL, "format: resource")+
		subscriber("strict", blocks.URL, "format: sparql", "onReject: block"))
	awaitSettled(g, "store", 1)
	source.Put("urn:later", "RDF")
	expectText(t, "the update", string(parks.await(t, 1)[0].Body), "<urn:later>")

	g.Restart()
	for name, format := range map[string]string{"store": "sparql", "crm": "resource"} {
		expectText(t, "the reason", awaitSettled(g, name, 1)[topic], "format "+format+" cannot carry it: its fragment is "+xtm)
	}
	strict := g.Await("strict to block", func(s rig.Status) bool { return s.Delivery("strict", "things").State == pusher.Blocked })
	expectText(t, "the status of strict", fmt.Sprintf("%+v", strict.Delivery("strict", "things")), "format sparql cannot carry it")
	sdtest.Expect(t, "the requests past the block", len(blocks.await(t, 0)), 0)

	// Any format can carry its deletion.
	source.PutRaw(topic, xtm, []byte(open+"</topicMap>"))
	g.Await("nothing to be parked or blocked", func(s rig.Status) bool {
		return s.Delivery("store", "things").ParkedCount == 0 && s.Delivery("strict", "things").Delivered == 2
	})
}
