package poller_test

import (
	"bytes"
	"compress/gzip"
	"strings"
	"testing"

	"github.com/sdgate/sdgate/internal/sdtest"
)

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return packed.String()
}

func TestFilesAreReadAsTheyAreServed(t *testing.T) {
	type served struct{ linked, said, body string }
	const statement = "<urn:a> <urn:p> \"first\" .\n"
	together(t, map[string]served{
		"gzip":           {nTriples, "application/gzip", gzipped(statement)},
		"another syntax": {sdtest.RDFXML, "text/turtle", statement},
		"a wrong label":  {sdtest.RDFXML, "text/turtle", graph(a, "first")},
	}, func(t *testing.T, s served) {
		snapshot, changes := newSnapshotRig(t), newChange(t, s.linked)
		snapshot.answer(offer(s.linked, reply(200, s.body, "Content-Type", s.said)))
		changes.answer(answers{a: reply(200, s.body, "Content-Type", s.said)})
		for _, r := range []*rig{snapshot, changes} {
			r.until("the resource", func() bool { return strings.Contains(r.logged()[a], "first") })
		}
	})
}

func TestACutGzipFileChangesNothing(t *testing.T) {
	t.Parallel()
	r, packed := newSnapshotRig(t), gzipped("<urn:a> <urn:p> \"first\" .\n")
	r.answer(offer(nTriples, reply(200, packed[:len(packed)-4])))
	r.until("the error", func() bool { return strings.Contains(r.poller.Status().Snapshot.Error, "cut off") })
	r.expectLogged(nil)
}

func TestASnapshotThatIsNotAllThereDeletesNothingAndSaysSo(t *testing.T) {
	type partial struct{ mediaType, body, warning string }
	together(t, map[string]partial{
		"a bad record":                {sdtest.RDFXML, strings.Replace(graph(a, "first", b, "spoilt"), "spoilt", "\v", 1), "urn:b: it holds a control character"},
		"a stray character in a name": {sdtest.RDFXML, graph(a, "first", b+"\v", "first"), "it holds a control character"},
		"a blank after a name":        {sdtest.RDFXML, graph(a, "first", b+" ", "first"), "is not an IRI"},
		"a bad datatype":              {sdtest.RDFXML, strings.Replace(graph(a, "x", b, "first"), "<rdf:value>", "<rdf:value rdf:datatype='urn:\v'>", 1), "control character"},
		"a mergeMap":                  {xtmType, topics(`<mergeMap href="types.xtm?key=secret"/>`), `merges in ["types.xtm"]`},
	}, func(t *testing.T, p partial) {
		r := loadedRig(t, a, b)
		r.answer(offer(p.mediaType, reply(200, p.body)))
		r.resync(true)
		r.expectLogged(map[string]string{a: "first", b: "first"})
		r.expectText("the warning", r.poller.Status().Warning, p.warning)

		r.answer(answers{"/snapshots": feed()})
		r.resync(false)
		r.expectText("the warning when nothing has been compared", r.poller.Status().Warning, p.warning)
	})
}

func TestAKeyInALinkStaysOutOfTheContent(t *testing.T) {
	t.Parallel()
	r := newRig(t, sdtest.SourceOptions{})
	r.cfg.URL = r.Address("/fragments?k=hunter1")
	const body = "<urn:a> <urn:p> <#part> ."
	r.answer(answers{
		"/fragments":      feed(`<entry><s:resource>urn:a</s:resource><link type="text/turtle" href="/f;jsessionid=1?as=hunter1&amp;author=7&amp;API_Key=2&amp;hmac=3"/></entry>`),
		"/f;jsessionid=1": reply(200, body),
	})
	r.until("the fragment", func() bool { return r.logged()[a] != "" })
	sdtest.Expect(t, "the fragment", r.logged()[a], "@base <"+r.Address("/f?author=7")+"> .\n"+body)
}

func TestABlankInAnotherSyntaxThanTheLinksIsNoDeletion(t *testing.T) {
	t.Parallel()
	r, blank := loadedRig(t, a), reply(200, "\n", "Content-Type", "text/turtle")
	handlers := offer(sdtest.RDFXML, blank)
	handlers[a] = blank
	r.answer(handlers)
	r.poller.Resync(true)
	r.until("the snapshot to fail", func() bool { return r.poller.Status().Snapshot.Error != "" })
	r.Put(a, "second")
	r.failing(a)
	r.expectLogged(map[string]string{a: "first"})
}
