package receiver

import (
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/sdgate/sdgate/internal/sdtest"
)

func (r *replica) wantAllRoomFree() {
	r.t.Helper()
	sdtest.Eventually(r.t, "all the room to be free", func() bool { return r.memory.TryAcquire(2 * r.env.MaxPushBytes) })
	r.memory.Release(2 * r.env.MaxPushBytes)
}

func TestLimitsAreNamed(t *testing.T) {
	t.Parallel()
	const limit, setting = 2 << 20, "SDGATE_MAX_PUSH_BYTES"
	r := start(t, settings{limit: limit})
	padded := func(size int) string { return feed(strings.Repeat(" ", size-len(feed()))) }
	nested := func(depth int) string {
		return feed(entry("urn:deep", content("application/xml", strings.Repeat("<a>", depth)+strings.Repeat("</a>", depth))))
	}
	laughs := func(levels int) string {
		doctype := `<!DOCTYPE a [<!ENTITY e0 "0123456789">`
		for i := range levels {
			doctype += fmt.Sprintf(`<!ENTITY e%d "%s">`, i+1, strings.Repeat(fmt.Sprintf("&e%d;", i), 10))
		}
		return doctype + "]>"
	}
	long, small := strings.Repeat("x", 50_000), strings.Repeat(put("urn:a", "v"), 50)

	for name, c := range map[string]struct {
		document string
		status   int
		text     string
	}{
		"one byte too many":    {padded(limit + 1), http.StatusRequestEntityTooLarge, setting},
		"a large fragment":     {feed(put("urn:a", "v"), put("urn:big", strings.Repeat("x", 1<<20))), http.StatusRequestEntityTooLarge, "max_payload"},
		"with its headers":     {feed(put("urn:a", "v"), put("urn:big", strings.Repeat("x", 1<<20-300))), http.StatusRequestEntityTooLarge, "with its headers"},
		"nesting":              {nested(21), http.StatusBadRequest, "limit"},
		"an entity bomb":       {laughs(9) + feed(entry("urn:a", content("text/csv", "&e9;"))), http.StatusBadRequest, "entity expansion"},
		"an external entity":   {`<!DOCTYPE a [<!ENTITY e SYSTEM "other.xml">]>` + feed(entry("urn:a", content("text/csv", "&e;"))), http.StatusBadRequest, "entity"},
		"entities in each":     {feed(strings.Repeat(entry("urn:a", content("application/xml", html.EscapeString(laughs(4)+"<a>&e4;</a>"))), 30)), http.StatusRequestEntityTooLarge, setting},
		"a namespace for each": {feedWith(`xmlns:x="urn:`+long+`"`, small), http.StatusRequestEntityTooLarge, setting},
		"a base for each":      {feedWith(`xml:base="urn:`+long+`"`, small), http.StatusRequestEntityTooLarge, setting},
		"a prefix for each":    {strings.Replace(feed(small), prefix, "urn:"+long, 1), http.StatusRequestEntityTooLarge, setting},
	} {
		t.Run(name, func(t *testing.T) {
			r.push(compressed(c.document), "Content-Encoding", "gzip").want(t, c.status, c.text)
		})
	}
	r.push(compressed(padded(10*limit)), "Content-Encoding", "gzip").want(t, http.StatusRequestEntityTooLarge, setting)
	r.push(padded(limit+1), "Expect", "100-continue").want(t, http.StatusRequestEntityTooLarge, setting)
	r.wantState(nil)
	r.wantAllRoomFree()

	r.push(padded(limit)).want(t, http.StatusOK, "")
	r.push(nested(20)).want(t, http.StatusOK, "")
}

func TestRequestsShareOneBoundOnMemory(t *testing.T) {
	t.Parallel()
	const limit = 100_000
	r := start(t, settings{limit: limit})
	large := feed(put("urn:a", strings.Repeat("x", limit*9/10)))
	var senders []*io.PipeWriter
	answers := make(chan answer)
	for range 2 {
		body, sender := io.Pipe()
		req := httptest.NewRequest(http.MethodPost, "/push/open", body)
		req.SetPathValue("collection", "open")
		go func() {
			w := httptest.NewRecorder()
			r.ServeHTTP(w, req)
			answers <- answer{w.Code, w.Header(), w.Body.String()}
		}()
		// With no network between, the second write returns once the first has been charged.
		for _, part := range []string{large, " "} {
			if _, err := io.WriteString(sender, part); err != nil {
				t.Fatal(err)
			}
		}
		senders = append(senders, sender)
	}

	r.push(large).want(t, http.StatusServiceUnavailable, "too many large pushes")
	for _, sender := range senders {
		_ = sender.Close()
		(<-answers).want(t, http.StatusOK, "")
	}
	r.wantAllRoomFree()
	r.push(large).want(t, http.StatusOK, "")
}

func TestAStalledSenderIsNotToldThatItsFeedIsBad(t *testing.T) {
	t.Parallel()
	r := start(t, settings{readTimeout: time.Second})
	stalled, sender := io.Pipe()
	defer func() { _ = sender.Close() }()
	body := io.MultiReader(strings.NewReader(feed()[:50]), stalled)
	r.post("open", body).want(t, http.StatusRequestTimeout, "too slowly")
	r.wantAllRoomFree()
}
