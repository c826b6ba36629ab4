package poller_test

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/sdgate/sdgate/internal/sdtest"
)

const (
	emptyRDF  = `<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"/>`
	loginPage = "<!DOCTYPE html><html><body>Log in</body></html>"
)

// text is a type in which no bytes mean a deletion.
const text = "text/csv"

// newChange returns a rig whose log holds a, and whose source lists a later change to it.
func newChange(t *testing.T, mediaType string, configure ...func(*rig)) *rig {
	r := newRig(t, sdtest.SourceOptions{})
	for _, change := range configure {
		change(r)
	}
	r.PutAt(a, "first", past)
	r.settle()
	if mediaType == text {
		r.PutRaw(a, text, []byte("second"))
	} else {
		r.PutAt(a, "second", past.Add(time.Hour))
	}
	return r
}

func closeSilently(w http.ResponseWriter, _ *http.Request) {
	if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
		_, _ = fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\n")
		_ = conn.Close()
	}
}

func TestBadFragmentFailsAloneAndIsNoDeletion(t *testing.T) {
	huge := string(sdtest.Fragment(a, strings.Repeat("x", 2<<20)))
	type fault struct {
		mediaType string
		answers   answers
		want      string
	}
	together(t, map[string]fault{
		"500":               {sdtest.RDFXML, answers{a: reply(500, emptyRDF)}, "500 Internal Server Error"},
		"404":               {sdtest.RDFXML, answers{a: reply(404, "")}, "404 Not Found"},
		"202":               {text, answers{a: reply(202, "")}, "202 Accepted"},
		"cut off":           {sdtest.RDFXML, answers{a: reply(200, emptyRDF, "Content-Length", "999")}, "cut off"},
		"cut off unnoticed": {text, answers{a: closeSilently}, "may be cut off"},
		"no bytes of XML":   {sdtest.RDFXML, answers{a: reply(200, "")}, "not valid as application/rdf+xml"},
		"not well-formed":   {sdtest.RDFXML, answers{a: reply(200, emptyRDF+"</x>")}, "not valid as application/rdf+xml"},
		"an error in XML":   {sdtest.RDFXML, answers{a: reply(200, "<error/>")}, "not valid as application/rdf+xml"},
		"HTML":              {sdtest.RDFXML, answers{a: reply(200, loginPage)}, "HTML page"},
		"empty HTML":        {text, answers{a: reply(200, "", "Content-Type", "text/html")}, "HTML page"},
		"too large":         {sdtest.RDFXML, answers{a: reply(200, huge)}, "max_payload of 1048576"},
		"said to be large":  {text, answers{a: reply(200, huge, "Content-Length", fmt.Sprint(len(huge)))}, "max_payload of 1048576"},
		"large with header": {text, answers{a: reply(200, huge[:1<<20-10])}, "max_payload of 1048576"},
		"gzip bomb":         {sdtest.RDFXML, answers{a: reply(200, string(sdtest.Gzip([]byte(huge))), "Content-Encoding", "gzip")}, "max_payload"},
		"204 from a login":  {sdtest.RDFXML, answers{a: redirect(302, "/login?resource="+a), "/login": reply(204, "")}, "/login, whose empty answer (204)"},
		"410 from a notice": {sdtest.RDFXML, answers{a: redirect(301, "/closed"), "/closed": reply(410, "")}, "not taken for a deletion"},
		"empty login page":  {text, answers{a: redirect(302, "/login"), "/login": reply(200, "")}, "not taken for a deletion"},
		"login that moved": {sdtest.RDFXML,
			answers{a: redirect(302, "/login"), "/login": redirect(301, "/v2/login"), "/v2/login": reply(204, "")}, "not taken for a deletion"},
	}, func(t *testing.T, f fault) {
		r := newChange(t, f.mediaType)
		r.answer(f.answers)
		r.PutAt(b, "flows", past.Add(2*time.Hour))
		if reason := r.failing(a); !strings.Contains(reason, f.want) {
			t.Errorf("the reason is %q, want one with %q", reason, f.want)
		}
		r.until("the cursor to pass it", func() bool { return r.cursor().After(past.Add(time.Hour)) })
		r.expectLogged(map[string]string{a: "first", b: "flows"})

		r.Intercept(nil)
		r.converge()
	})
}

func TestDeletionIsLogged(t *testing.T) {
	type deletion struct {
		mediaType string
		answers   answers
	}
	moved := "/v2/fragment?resource=" + a
	together(t, map[string]deletion{
		"204":                    {sdtest.RDFXML, answers{a: reply(204, "")}},
		"410":                    {sdtest.RDFXML, answers{a: reply(410, loginPage)}},
		"404, if so configured":  {sdtest.RDFXML, answers{a: reply(404, "")}},
		"no statement":           {sdtest.RDFXML, answers{a: reply(200, emptyRDF)}},
		"no bytes":               {text, answers{a: reply(200, "")}},
		"410 after a move":       {sdtest.RDFXML, answers{a: redirect(301, moved), "/v2/fragment": reply(410, "")}},
		"no bytes after a move":  {text, answers{a: redirect(308, moved), "/v2/fragment": reply(200, "")}},
		"no statement elsewhere": {sdtest.RDFXML, answers{a: redirect(302, "/cache/17"), "/cache/17": reply(200, emptyRDF)}},
	}, func(t *testing.T, d deletion) {
		r := newChange(t, d.mediaType, func(r *rig) { r.cfg.NotFoundDeletes = true })
		r.answer(d.answers)
		r.until("the deletion", func() bool { return r.fragments()[0].Deleted })
		r.expectLogged(nil)
	})
}

func TestResourceIsGoneOnlyIfAllItsNewestLinksSaySo(t *testing.T) {
	live := entry(a, pastStamp, "/live")
	var tied []string
	for i := range 20 {
		tied = append(tied, entry(a, pastStamp, fmt.Sprintf("/gone?n=%d", i)))
	}
	type listing struct {
		entries []string
		want    map[string]string
	}
	alive := map[string]string{a: "alive"}
	together(t, map[string]listing{
		"the first of many lives": {append([]string{live}, tied...), alive},
		"the last of many lives":  {append(tied[:20:20], live), alive},
		"none lives":              {tied, nil},
		"an older one lives":      {[]string{live, entry(a, "2020-01-01T12:00:01Z", "/gone")}, nil},
		"gone is dated 2099":      {[]string{live, entry(a, "2099-01-01T00:00:00Z", "/gone")}, alive},
		"gone has no date":        {[]string{live, entry(a, "", "/gone")}, alive},
	}, func(t *testing.T, l listing) {
		r := newRig(t, sdtest.SourceOptions{})
		r.answer(answers{"/fragments": feed(l.entries...), "/live": fragment(a, "alive"), "/gone": reply(410, "")})
		r.until("a fragment", func() bool { return len(r.fragments()) == 1 })
		r.expectLogged(l.want)
	})
}

func TestFragmentJustUnderMaxPayloadTravels(t *testing.T) {
	t.Parallel()
	r := newRig(t, sdtest.SourceOptions{})
	for _, resource := range []string{a, b, c} {
		r.PutRaw(resource, text, bytes.Repeat([]byte("x"), 1<<20-700))
	}
	r.converge()
}

func TestFailingFragmentIsBackedOffFromAndOutlastsARestart(t *testing.T) {
	t.Parallel()
	r := newChange(t, sdtest.RDFXML)
	asked := make(chan time.Time, 100)
	r.answer(answers{a: func(w http.ResponseWriter, _ *http.Request) {
		asked <- time.Now()
		w.WriteHeader(http.StatusInternalServerError)
	}})
	r.until("a retry", func() bool { return len(asked) >= 2 })
	if first, second := <-asked, <-asked; second.Sub(first) < time.Second {
		t.Errorf("retried after %s, want a second or more", second.Sub(first))
	}
	before := r.poller.Status().Failing[0]

	r.Forget(r.Now()) // only the store knows of it now
	r.restart()
	r.failing(a)
	if after := r.poller.Status().Failing[0]; after.Since.IsZero() || !after.Since.Equal(before.Since) {
		t.Errorf("it has been failing since %s, and after a restart since %s", before.Since, after.Since)
	}

	r.Intercept(nil)
	r.expectQuiet()
	if records, err := r.store.Failing(t.Context(), collection); err != nil || len(records) != 0 || r.poller.Status().FailingCount != 0 {
		t.Errorf("after it recovered the store has %v (%v), and the status is %+v", records, err, r.poller.Status())
	}
}

func TestHangingFragmentHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	r := newChange(t, sdtest.RDFXML)
	r.answer(answers{a: hang})
	r.until("the fetch to hang", func() bool { return r.Fetches(a) == 2 })
	r.PutAt(b, "flows", past.Add(2*time.Hour))
	r.until("the other change", func() bool { return r.logged()[b] == "flows" })
	r.expectCursor(past.Add(time.Hour)) // the hanging entry must be listed again after a crash

	r.Intercept(nil)
	r.restart()
	r.converge()
}

func TestSlowFetchDoesNotPutOldStateOverNew(t *testing.T) {
	t.Parallel()
	r := newChange(t, sdtest.RDFXML)
	release := make(chan struct{})
	r.answer(answers{a: func(w http.ResponseWriter, req *http.Request) {
		<-release
		fragment(a, "second")(w, req)
	}})
	r.until("the fetch to hang", func() bool { return r.Fetches(a) == 2 })
	r.Intercept(nil)
	r.PutAt(a, "third", past.Add(2*time.Hour))
	walks := r.Requests(sdtest.FragmentsFeed)
	r.until("the change to be listed", func() bool { return r.Requests(sdtest.FragmentsFeed) > walks })
	close(release)
	r.expectQuiet()
	r.expectLogged(map[string]string{a: "third"})
}
