package ops

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/gateway"
	"github.com/sdgate/sdgate/internal/sdtest"
)

// Every secret here starts with hush.
const secretConfig = `collections:
  things:
    poll: {url: "SOURCE", interval: 100ms}
    serve: {token: hush-serve}
  inbox: {receive: {token: hush-receive}}
  typed: {poll: {url: "http://u:hush-password@ECHO/type?key=hush-query", headers: {X-Key: hush-header}}}
  moved: {poll: {url: "http://ECHO/redirect?key=hush-query", auth: {bearer: hush-bearer}}}
  garbled: {poll: {url: "http://ECHO/xml", auth: {basic: {username: u, password: hush-basic}}}}
subscribers:
  url: {url: "http://u:hush-password@ECHO/?key=hush-query", collections: [things]}
  header: {url: "http://ECHO/", headers: {X-Key: Key hush-header}, collections: [things]}
  basic: {url: "http://ECHO/", auth: {basic: {username: u, password: hush-basic}}, collections: [things]}
  bearer: {url: "http://ECHO/redirect", auth: {bearer: hush-bearer}, collections: [things]}
  granted: {url: "http://ECHO/", auth: {oauth2: {tokenUrl: "http://ECHO/token", clientId: c, clientSecret: hush-client}}, collections: [things]}
  denied: {url: "http://ECHO/", auth: {oauth2: {tokenUrl: "http://ECHO/denied?key=hush-grant", clientId: c, clientSecret: hush-client}}, collections: [things]}
  signed: {url: "http://ECHO/signed", signingKeys: [whsec_KEY], collections: [things]}
`

const signingKey = "hushhushhushhushhushhushhushhush"

// echo fails every request, and repeats its credentials where an error may quote them.
func echo(w http.ResponseWriter, r *http.Request) {
	_, password, _ := r.BasicAuth()
	said := strings.Join([]string{"echoed", password, r.URL.RawQuery, r.Header.Get("X-Key"), r.Header.Get("Authorization")}, " ")
	switch r.URL.Path {
	case "/token":
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprint(w, `{"access_token": "hush-access", "token_type": "Bearer"}`)
	case "/denied":
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusBadRequest)
		_, _ = fmt.Fprintf(w, `{"error": "hush-client", "error_description": %q}`, said)
	case "/type":
		w.Header().Set("Content-Type", "text/html; said="+said)
		_, _ = fmt.Fprint(w, "<html><title>"+said+"</title></html>")
	case "/xml":
		_, _ = fmt.Fprintf(w, "<%s>%s</feed>", password, said)
	case "/redirect":
		w.Header().Set("Location", "gone://"+r.Host+"/"+strings.ReplaceAll(said, " ", "/"))
		w.WriteHeader(http.StatusFound)
	case "/signed":
		http.Error(w, "echoed whsec_"+signingKey, http.StatusUnauthorized)
	default:
		http.Error(w, said, http.StatusForbidden)
	}
}

func TestNoSecretShowsEvenIfItIsEchoed(t *testing.T) {
	t.Parallel()
	other, w := httptest.NewServer(http.HandlerFunc(echo)), newWorld(t)
	t.Cleanup(other.Close)
	nats := sdtest.StartNATS(t, func(o *server.Options) { o.Username, o.Password = "u", "hush-nats" })
	w.config = strings.NewReplacer("SOURCE", w.source.URL, "ECHO", other.Listener.Addr().String(), "KEY", signingKey).Replace(secretConfig)
	w.start("SDGATE_NATS_URL="+strings.Replace(nats.URL, "://", "://u:hush-nats@", 1), "SDGATE_ADMIN_TOKEN=hush-admin", "SDGATE_LOG_LEVEL=debug")
	w.Await("every failure", func(s rig.Status) bool {
		return !slices.ContainsFunc(s.Deliveries, func(d gateway.DeliveryStatus) bool { return d.LastError == "" }) &&
			!slices.ContainsFunc([]string{"typed", "moved", "garbled"}, func(name string) bool { return !strings.Contains(s.Collection(name).Error, "GET") })
	})
	post(t, w.Public+"/push/inbox?token=hush-receive", "<broken", "Authorization", "Bearer hush-receive")
	post(t, w.Public+"/push/inbox", "", "Authorization", "Bearer hush-serve")

	shown := w.sdgate(1, "status") + w.sdgate(1, "check", "--probe")
	wantText(t, shown, "echoed", "[redacted]")
	look := func() {
		for _, path := range []string{"/", "/api/v1/status", "/metrics", "/readyz"} {
			_, body := w.Get(path)
			shown += body
		}
	}
	look()
	nats.Stop()
	w.AwaitOutput("waiting for NATS")
	look()

	encoded := func(password string) string { return base64.StdEncoding.EncodeToString([]byte("u:" + password)) }
	for line := range strings.Lines(shown + w.Output()) {
		for _, secret := range []string{"hush", encoded("hush-password"), encoded("hush-basic")} {
			if strings.Contains(line, secret) {
				t.Errorf("a secret shows in: %s", line)
			}
		}
	}
}
