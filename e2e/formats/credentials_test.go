package formats

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/sdtest"
)

var (
	newKey       = "whsec_" + strings.Repeat("bmV3", 8)
	oldKey       = "whsec_" + strings.Repeat("b2xk", 8)
	clientSecret = strings.Repeat("hunter2", 8)
)

func TestSignaturesVerifyUnderEitherKeyAndKeepTheirIDOnARetry(t *testing.T) {
	t.Parallel()
	r := newRecorder(t, http.StatusServiceUnavailable)
	g := rig.Run(t, received+subscriber("hook", r.URL, "gzip: true", fmt.Sprintf("signingKeys: [%s, %s]", newKey, oldKey)))
	push(t, g, `<urn:a> <urn:p> "1" .`, "urn:a")
	r.await(t, 2)
	push(t, g, `<urn:a> <urn:p> "2" .`, "urn:a")

	var ids []string
	for _, request := range r.await(t, 3) {
		sdtest.Expect(t, "the encoding", request.Header.Get("Content-Encoding"), "gzip")
		unpacked, err := gzip.NewReader(bytes.NewReader(request.Body))
		sdtest.Must(t, err)
		body, err := io.ReadAll(unpacked)
		sdtest.Must(t, err)
		for key, valid := range map[string]bool{newKey: true, oldKey: true, "whsec_" + strings.Repeat("YmFk", 8): false} {
			verifier, err := webhooks.NewWebhook(key)
			sdtest.Must(t, err)
			sdtest.Expect(t, "the verdict under "+key, verifier.Verify(body, request.Header) == nil, valid)
		}
		ids = append(ids, request.Header.Get("webhook-id"))
	}
	if ids[0] != ids[1] || ids[1] == ids[2] {
		t.Errorf("the ids are %q, want the same on the retry and another for the next change", ids)
	}
	expectNoSecret(t, g, newKey[6:], oldKey[6:])
}

func expectNoSecret(t *testing.T, g *rig.Gateway, secrets ...string) {
	t.Helper()
	_, status := g.Get("/api/v1/status")
	for _, secret := range secrets {
		if shown := status + g.Output(); strings.Contains(shown, secret) {
			t.Errorf("%q is shown:\n%s", secret, shown)
		}
	}
}

// issuer is an OAuth2 server. Its tokens are numbered.
type issuer struct {
	auth            string // the configuration that uses it
	issued, revoked atomic.Int64
	broken          atomic.Bool
}

func newIssuer(t *testing.T, lifetime int) *issuer {
	i := &issuer{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, secret, _ := r.BasicAuth()
		if i.broken.Load() || secret != clientSecret || r.FormValue("scope") != "read write" || r.FormValue("audience") != "api" {
			w.WriteHeader(http.StatusBadRequest)
			_, _ = fmt.Fprintf(w, `{"error": "no such secret: %s"}`, clientSecret)
			return
		}
		_, _ = fmt.Fprintf(w, `{"access_token": "t0ken-%d", "token_type": "bearer", "expires_in": %d}`, i.issued.Add(1), lifetime)
	}))
	t.Cleanup(server.Close)
	i.auth = fmt.Sprintf("auth: {oauth2: {tokenUrl: %q, clientId: sdgate, clientSecret: %s, scopes: [read, write], audience: api}}", server.URL+"?key=hunter2", clientSecret)
	return i
}

func (i *issuer) accepts(r *http.Request) bool {
	var n int64
	_, err := fmt.Sscanf(r.Header.Get("Authorization"), "Bearer t0ken-%d", &n)
	return err == nil && n > i.revoked.Load()
}

func (i *issuer) revoke() { i.revoked.Store(i.issued.Load()) }

func TestARevokedTokenIsRenewedAndNothingIsLost(t *testing.T) {
	t.Parallel()
	i, source, sink := newIssuer(t, 3600), sdtest.NewSource(t, sdtest.SourceOptions{}), sdtest.NewSubscriber(t)
	source.Intercept(func(w http.ResponseWriter, r sdtest.Request) bool {
		refused := !i.accepts(r.Request)
		if refused {
			http.Error(w, r.Header.Get("Authorization"), http.StatusUnauthorized)
		}
		return refused
	})
	var echoes atomic.Bool
	sink.Respond(func(b sdtest.Batch) sdtest.Response {
		if echoes.Load() || !i.accepts(b.Request) {
			return sdtest.Response{Status: http.StatusUnauthorized, Body: "bad: " + b.Request.Header.Get("Authorization")}
		}
		return sdtest.Response{}
	})
	g := rig.Run(t, polled(source, i.auth)+subscriber("search", sink.URL, i.auth))
	awaitError := func(part string) {
		g.Await(part, func(s rig.Status) bool { return strings.Contains(s.Delivery("search", "things").LastError, part) })
		expectNoSecret(t, g, "hunter2", "t0ken")
	}
	source.Put(sdtest.Resource(0), "news")
	sdtest.Converge(t, source.State, sink.State) // the poller and the pusher each have a token
	i.revoke()
	source.Put(sdtest.Resource(1), "news")
	sdtest.Converge(t, source.State, sink.State)
	sdtest.Expect(t, "the tokens issued", i.issued.Load(), 4)
	sdtest.Expect(t, "the failures", g.Status().Delivery("search", "things").Failures, 0)

	echoes.Store(true)
	source.Put(sdtest.Resource(2), "during the outage")
	awaitError("bad: Bearer [redacted]")
	i.broken.Store(true)
	i.revoke()
	g.AwaitOutput("check auth.oauth2")
	awaitError("check auth.oauth2")
	echoes.Store(false)
	i.broken.Store(false)
	sdtest.Converge(t, source.State, sink.State)
}

func TestATokenIsRenewedBeforeItExpires(t *testing.T) {
	t.Parallel()
	r := newRecorder(t)
	g := rig.Run(t, received+subscriber("search", r.URL, newIssuer(t, 1).auth))
	for n := range 2 {
		push(t, g, fmt.Sprintf(`<urn:a> <urn:p> "%d" .`, n), "urn:a")
		sdtest.Expect(t, "the token", r.await(t, n+1)[n].Header.Get("Authorization"), fmt.Sprint("Bearer t0ken-", n+1))
	}
}
