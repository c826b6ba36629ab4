package httpclient

import (
	"cmp"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// server redirects to the address in ?to=, and otherwise answers with the credentials it saw.
type server struct {
	*httptest.Server
	requests atomic.Int32
}

func serve(t *testing.T, config *tls.Config) *server {
	s := &server{}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		if to := r.URL.Query().Get("to"); to != "" {
			http.Redirect(w, r, to, http.StatusFound)
			return
		}
		seen := r.Header.Get("Authorization") + r.Header.Get("X-Key") + r.Referer()
		if r.TLS != nil && len(r.TLS.PeerCertificates) > 0 {
			seen += "certificate"
		}
		_, _ = io.WriteString(w, seen)
	}))
	s.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	s.TLS = config
	if config == nil {
		s.Start()
	} else {
		s.StartTLS()
	}
	t.Cleanup(s.Close)
	return s
}

// byName returns the server's address under another host name.
func (s *server) byName() string { return strings.Replace(s.URL, "127.0.0.1", "localhost", 1) }

func (s *server) redirectTo(address string) string { return s.URL + "/?to=" + url.QueryEscape(address) }

func newClient(t *testing.T, s Settings, allowHosts ...string) *Client {
	t.Helper()
	c, err := New(s, 2, allowHosts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.CloseIdleConnections)
	return c
}

func get(c *Client, address string) (string, error) {
	resp, err := c.Get(address)
	if err != nil {
		return "", Cause(err)
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(resp.Body)
	return string(body), err
}

func basic(pair string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(pair)) }

func TestCredentialsGoOnlyToTheConfiguredOrigin(t *testing.T) {
	home, away := serve(t, nil), serve(t, nil)
	for credentials, settings := range map[string]Settings{
		"Bearer token":     {URL: home.URL, Auth: Auth{Bearer: "token"}},
		basic("user:pass"): {URL: home.URL, Auth: Auth{Basic: Basic{"user", "pass"}}},
		basic("user:p@ss"): {URL: strings.Replace(home.URL, "//", "//user:p%40ss@", 1)},
		"key":              {URL: home.URL, Headers: map[string]string{"x-key": "key"}},
	} {
		c := newClient(t, settings, "LOCALHOST")
		for address, want := range map[string]string{
			c.URL: credentials, home.redirectTo("/moved"): credentials, away.redirectTo(home.URL): credentials,
			away.URL: "", home.byName(): "", home.redirectTo(away.URL): "", home.redirectTo(home.byName()): "",
		} {
			if got, err := get(c, address); err != nil || got != want {
				t.Errorf("%s saw %q (%v), want %q", address, got, err, want)
			}
		}
		if c.URL != home.URL {
			t.Errorf("the client's URL is %s", c.URL)
		}
	}
}

func TestAnotherHostIsRefusedUnlessAllowed(t *testing.T) {
	home, other := serve(t, nil), serve(t, nil)
	c := newClient(t, Settings{URL: home.URL})
	for _, address := range []string{other.byName(), home.redirectTo(other.byName())} {
		if _, err := get(c, address); err == nil || !strings.Contains(err.Error(), `"localhost"`) || !strings.Contains(err.Error(), "allowHosts") {
			t.Errorf("%s gave the error %v", address, err)
		}
	}
	if n := other.requests.Load(); n != 0 {
		t.Errorf("the other host got %d requests", n)
	}
}

// selfSigned returns a certificate for loopback and its key, in PEM.
func selfSigned(t *testing.T) (cert, key string) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(private)
	if err != nil {
		t.Fatal(err)
	}
	encode := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	return encode("CERTIFICATE", certDER), encode("PRIVATE KEY", keyDER)
}

func TestOwnCAAndClientCertificate(t *testing.T) {
	ca, caKey := selfSigned(t)
	pair, err := tls.X509KeyPair([]byte(ca), []byte(caKey))
	if err != nil {
		t.Fatal(err)
	}
	cert, key := selfSigned(t)
	config := &tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.VerifyClientCertIfGiven, ClientCAs: x509.NewCertPool()}
	config.ClientCAs.AppendCertsFromPEM([]byte(cert))
	home, away := serve(t, config), serve(t, config)

	c := newClient(t, Settings{URL: home.URL, TLS: TLS{CA: ca, Cert: cert, Key: key}})
	for address, want := range map[string]string{home.URL: "certificate", home.redirectTo(away.URL): ""} {
		if got, err := get(c, address); err != nil || got != want {
			t.Errorf("%s saw %q (%v), want %q", address, got, err, want)
		}
	}
	for _, trusted := range []string{"", cert} {
		if _, err := get(newClient(t, Settings{URL: home.URL, TLS: TLS{CA: trusted}}), home.URL); err == nil || !strings.Contains(err.Error(), "x509") {
			t.Errorf("a server of an unknown authority gave the error %v", err)
		}
	}
}

func TestBadSettingsAreNamedWithoutTheirSecrets(t *testing.T) {
	for cause, settings := range map[string]Settings{
		"URL cannot be read":      {URL: "http://user:secret@localhost:port"},
		"ca holds no certificate": {TLS: TLS{CA: "secret"}},
		"not a pair":              {TLS: TLS{Key: "secret"}},
	} {
		settings.URL = cmp.Or(settings.URL, "http://localhost")
		if _, err := New(settings, 1, nil); err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got the error %v, want one that says %q", err, cause)
		}
	}
}

func TestEchoedSecretsAreRedacted(t *testing.T) {
	for secret, settings := range map[string]Settings{
		"the-token":                       {Auth: Auth{Bearer: "the-token"}},
		"the-password":                    {Auth: Auth{Basic: Basic{"user", "the-password"}}},
		basic("user:abc")[len("Basic "):]: {Auth: Auth{Basic: Basic{"user", "abc"}}},
		"the-key":                         {Headers: map[string]string{"Authorization": "Token the-key"}},
		"in/url":                          {URL: "http://user:in%2Furl@localhost"},
		"token-as-user":                   {URL: "http://token-as-user@localhost"},
		"overridden":                      {URL: "http://user:overridden@localhost", Auth: Auth{Basic: Basic{"u", "other"}}},
		"a b/c":                           {URL: "http://localhost?key=a%20b/c&x=1"},
		"a%20b/c":                         {URL: "http://localhost?key=a%20b/c&x=1"},
		"a+b%2Fc":                         {URL: "http://localhost?key=a%20b/c&x=1"},
		"bare-key":                        {URL: "http://localhost?bare-key&x=1"},
	} {
		settings.URL = cmp.Or(settings.URL, "http://localhost")
		if got := newClient(t, settings).Redact(fmt.Sprintf("user 1 sent <%s>", secret)); got != "user 1 sent <[redacted]>" {
			t.Errorf("got %q", got)
		}
	}
}

func TestCauseLeavesOutTheURL(t *testing.T) {
	home := serve(t, nil)
	if _, err := get(newClient(t, Settings{URL: home.URL}), home.byName()+"?key=secret"); err == nil || strings.Contains(err.Error(), "secret") {
		t.Errorf("got the error %v", err)
	}
}
