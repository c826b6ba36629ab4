package e2e

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestCredentialsReachSourceAndSubscriber(t *testing.T) {
	t.Parallel()
	const secret, ownCA = "open-sesame", `tls: {ca: "${file:ca.pem}"}`
	client, clientPEM, keyPEM := clientCertificate(t)
	for name, c := range map[string]struct {
		keys  string
		admit func(*http.Request) bool
	}{
		"headers": {ownCA + `, headers: {X-Key: "${env:SECRET}"}`, func(r *http.Request) bool {
			return r.Header.Get("X-Key") == secret
		}},
		"basic": {ownCA + `, auth: {basic: {username: gate, password: "${env:SECRET}"}}`, func(r *http.Request) bool {
			user, password, _ := r.BasicAuth()
			return user == "gate" && password == secret
		}},
		"bearer": {ownCA + `, auth: {bearer: "${env:SECRET}"}`, func(r *http.Request) bool {
			return r.Header.Get("Authorization") == "Bearer "+secret
		}},
		"client certificate": {`tls: {ca: "${file:ca.pem}", cert: "${file:cert.pem}", key: "${file:key.pem}"}`, func(r *http.Request) bool {
			return len(r.TLS.PeerCertificates) == 1 && r.TLS.PeerCertificates[0].Equal(client)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			source, search := sourceOf(t, 3), sdtest.NewSubscriber(t)
			sourceURL, ca := guard(t, source.URL, c.admit)
			searchURL, _ := guard(t, search.URL, c.admit)
			g := rig.New(t, things(sourceURL, c.keys)+subscriber("search", searchURL, c.keys)+
				subscriber("anonymous", searchURL, ownCA)+subscriber("distrustful", searchURL), "SECRET="+secret)
			g.WriteFile("ca.pem", ca)
			g.WriteFile("cert.pem", clientPEM)
			g.WriteFile("key.pem", keyPEM)
			g.Start()

			converge(t, source, search)
			g.Await("the two without credentials to fail", func(s rig.Status) bool {
				return strings.Contains(s.Delivery("anonymous", "things").Error, "401") &&
					strings.Contains(s.Delivery("distrustful", "things").Error, "certificate")
			})
			wantNoSecret(t, g, secret)
			wantNoSecret(t, g, "PRIVATE KEY")
		})
	}
}

// guard puts a TLS proxy before a URL. It returns the new URL, and the proxy's certificate in PEM.
func guard(t *testing.T, address string, admit func(*http.Request) bool) (guarded, ca string) {
	target, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	quiet := log.New(&strings.Builder{}, "", 0)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: target.Scheme, Host: target.Host})
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if admit(r) {
			proxy.ServeHTTP(w, r)
		} else {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	server.TLS, server.Config.ErrorLog, proxy.ErrorLog = &tls.Config{ClientAuth: tls.RequestClientCert}, quiet, quiet
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.URL + target.Path, toPEM("CERTIFICATE", server.Certificate().Raw)
}

func clientCertificate(t *testing.T) (certificate *x509.Certificate, certPEM, keyPEM string) {
	public, private, _ := ed25519.GenerateKey(nil) // the system's randomness does not fail
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	key, err := x509.MarshalPKCS8PrivateKey(private)
	if err != nil {
		t.Fatal(err)
	}
	return &x509.Certificate{Raw: der}, toPEM("CERTIFICATE", der), toPEM("PRIVATE KEY", key)
}

func toPEM(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func wantNoSecret(t *testing.T, g *rig.Gateway, secret string) {
	t.Helper()
	if _, status := g.Get("/api/v1/status"); strings.Contains(status+g.Output(), secret) {
		t.Errorf("%q is in the log or the status:\n%s", secret, status)
	}
}
