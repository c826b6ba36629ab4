package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/sdtest"
)

// received is the start of a configuration like that of things, for a collection that is
// pushed to and served.
const received = "collections:\n  things:\n    receive: {anonymous: true}\n    serve: {anonymous: true}\nsubscribers:\n"

var senders = &http.Client{Timeout: sdtest.Timeout, Transport: &http.Transport{MaxIdleConnsPerHost: 16}}

// feedOf returns a push that gives some resources a value.
func feedOf(from, to int, value string) string {
	var feed strings.Builder
	feed.WriteString(`<feed xmlns="http://www.w3.org/2005/Atom" xmlns:sd="http://www.egovpt.org/sdshare"><sd:ServerSrcLocatorPrefix>http://example.org/</sd:ServerSrcLocatorPrefix>`)
	for n := from; n < to; n++ {
		fmt.Fprintf(&feed, `<entry><id>urn:change:%d</id><title>A change</title><updated>2024-05-17T12:00:00Z</updated><sd:TopicSI>%s</sd:TopicSI><content type="%s">%s</content></entry>`,
			n, sdtest.Resource(n), sdtest.RDFXML, sdtest.Fragment(sdtest.Resource(n), value))
	}
	return feed.String() + "</feed>"
}

// bodyOf returns an error for anything but a whole 200.
func bodyOf(resp *http.Response, err error) (string, error) {
	if err != nil {
		return "", err
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s from %s: %s", resp.Status, resp.Request.URL, body)
	}
	return string(body), err
}

func pushTo(public, feed string) error {
	_, err := bodyOf(senders.Post(public+"/push/things", atomType, strings.NewReader(feed))) //nolint:bodyclose // bodyOf closes it
	return err
}

func mustPush(t testing.TB, g *rig.Gateway, feed string) {
	t.Helper()
	if err := pushTo(g.Public, feed); err != nil {
		t.Fatal(err)
	}
}

func TestEveryPushThatGot200OutlastsKill9(t *testing.T) {
	t.Parallel()
	const size = 3
	g := rig.Run(t, received)
	var next atomic.Int64
	var accepted sync.Map
	for range 3 {
		var running sync.WaitGroup
		var pushes atomic.Int64
		for range 16 {
			running.Go(func() {
				for {
					from := int(next.Add(size))
					if pushTo(g.Public, feedOf(from, from+size, "kept")) != nil {
						return
					}
					accepted.Store(from, true)
					pushes.Add(1)
				}
			})
		}
		sdtest.Eventually(t, "100 pushes", func() bool { return pushes.Load() >= 100 })
		g.Kill()
		running.Wait()
		g.Start()
	}

	held := map[string]bool{}
	for line := range strings.Lines(pull(t, g.Public+"/sdshare/things/snapshot?syntax=ntriples")) {
		held[strings.Trim(strings.Fields(line)[0], "<>")] = true
	}
	for from := range accepted.Range {
		for n := range size {
			if resource := sdtest.Resource(from.(int) + n); !held[resource] {
				t.Errorf("%s got 200, and is lost", resource)
			}
		}
	}
	if c := g.Status().Collection("things"); c.Warning != "" {
		t.Errorf("a crash leaves the warning %q", c.Warning)
	}
}

func TestThePublicPortTakesTLSAndTokens(t *testing.T) {
	t.Parallel()
	lender := httptest.NewTLSServer(nil) // of a certificate for the loopback address
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	g := rig.New(t, strings.ReplaceAll(received, "anonymous: true", "token: open-sesame"), "SDGATE_TLS_CERT=cert.pem", "SDGATE_TLS_KEY=key.pem")
	g.WriteFile("cert.pem", toPEM("CERTIFICATE", lender.Certificate().Raw))
	g.WriteFile("key.pem", toPEM("PRIVATE KEY", key))
	g.Start()

	roots := x509.NewCertPool()
	roots.AddCert(lender.Certificate())
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}
	for start, want := range map[string]string{"https://me:open-sesame@": "<nil>", "https://me:wrong@": "401"} {
		public := strings.Replace(g.Public, "http://", start, 1)
		_, pushed := bodyOf(client.Post(public+"/push/things", atomType, strings.NewReader(feedOf(0, 1, "v")))) //nolint:bodyclose // bodyOf closes it
		_, pulled := bodyOf(client.Get(public + "/sdshare/things/fragments"))                                   //nolint:bodyclose // likewise
		if !strings.HasPrefix(fmt.Sprint(pushed), want) || !strings.HasPrefix(fmt.Sprint(pulled), want) {
			t.Errorf("at %s a push gives %v and a pull %v, want %s", start, pushed, pulled, want)
		}
	}
	if pushTo(strings.Replace(g.Public, "//", "//me:open-sesame@", 1), feedOf(0, 1, "plain")) == nil {
		t.Error("a push without TLS is accepted")
	}
	if p := g.Status().Collection("things").Pushes; p.Accepted != 1 || p.Refused != 1 {
		t.Errorf("the status counts %+v", p)
	}
	wantNoSecret(t, g, "open-sesame")
}
