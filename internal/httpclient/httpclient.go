// Package httpclient makes the HTTP clients for sources and subscribers. A client keeps
// to the hosts that it is allowed, and shows its credentials to one origin alone.
package httpclient

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"
)

// UserAgent is what requests go by, unless their settings name another.
const UserAgent = "sdgate"

// Client is an HTTP client for one source or subscriber.
type Client struct {
	*http.Client
	// URL is the configured one, without its user and password.
	URL string

	secrets *strings.Replacer
	tokens  *tokens
	pacer   *pacer
}

// New returns a client that keeps up to conns connections alive, and that may also
// visit allowHosts.
func New(s Settings, conns int, allowHosts []string) (*Client, error) {
	u, err := url.Parse(s.URL)
	if err != nil || u.Host == "" {
		return nil, errors.New("the URL cannot be read; it starts with http:// or https://")
	}
	config, err := s.TLS.config()
	if err != nil {
		return nil, err
	}
	t := &transport{origin: origin(u), hosts: append([]string{u.Hostname()}, allowHosts...), headers: http.Header{}}
	own := http.DefaultTransport.(*http.Transport).Clone()
	own.MaxIdleConns, own.MaxIdleConnsPerHost, own.TLSClientConfig, own.MaxResponseHeaderBytes = 0, conns, config, 1<<20
	other := own.Clone()
	other.TLSClientConfig.Certificates = nil
	pacer := &pacer{}
	t.sameOrigin, t.crossOrigin = paced{pacer, newPool(own)}, paced{pacer, newPool(other)}
	t.login = t.sameOrigin

	password, _ := u.User.Password()
	user, password := cmp.Or(s.Auth.Basic.Username, u.User.Username()), cmp.Or(s.Auth.Basic.Password, password)
	basic := base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
	secrets := append(secretsIn(u), password, s.Auth.Bearer)
	if s.Auth.Bearer != "" {
		t.headers.Set("Authorization", "Bearer "+s.Auth.Bearer)
	} else if d := s.Auth.Digest; d.Username != "" {
		t.login, secrets = newDigestLogin(d, t.sameOrigin), append(secrets, d.Password)
	} else if user != "" || password != "" {
		t.headers.Set("Authorization", "Basic "+basic)
		secrets = append(secrets, basic)
	}
	var issued *tokens
	if o := s.Auth.OAuth2; o != nil {
		issued = newTokens(*o, t.sameOrigin)
		t.login, secrets = issued, append(secrets, o.ClientSecret)
	}
	for name, value := range s.Headers {
		t.headers.Set(name, value)
		secrets = append(secrets, value, value[strings.LastIndexByte(value, ' ')+1:])
	}
	u.User = nil
	return &Client{Client: &http.Client{Transport: t}, URL: u.String(), secrets: redactor(secrets), tokens: issued, pacer: pacer}, nil
}

// secretsIn returns a URL's password and query values, in each form that a server may echo.
// A user with no password, or a query name with no value, is itself the secret.
func secretsIn(u *url.URL) []string {
	password, _ := u.User.Password()
	secrets := []string{cmp.Or(password, u.User.Username()), u.RawQuery}
	for pair := range strings.SplitSeq(u.RawQuery, "&") {
		raw := pair[strings.IndexByte(pair, '=')+1:]
		value, _ := url.QueryUnescape(raw) // a malformed one has only its raw form
		secrets = append(secrets, raw, value, url.QueryEscape(value))
	}
	return secrets
}

// redactor leaves values of up to three characters, which are no secret and would
// garble every message.
func redactor(secrets []string) *strings.Replacer {
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, secret := range secrets {
		if len(secret) > 3 {
			pairs = append(pairs, secret, "[redacted]")
		}
	}
	return strings.NewReplacer(pairs...)
}

// KeepCookies has the client keep the cookies of its own origin, and send them only there.
func (c *Client) KeepCookies() {
	jar, _ := cookiejar.New(nil) // it cannot fail
	c.Jar = originJar{jar, c.Transport.(*transport).origin}
}

// originJar is needed because cookies go by domain, whatever the scheme and the port.
type originJar struct {
	http.CookieJar
	origin string
}

func (j originJar) SetCookies(u *url.URL, cookies []*http.Cookie) {
	if origin(u) == j.origin {
		j.CookieJar.SetCookies(u, cookies)
	}
}

func (j originJar) Cookies(u *url.URL) []*http.Cookie {
	if origin(u) != j.origin {
		return nil
	}
	return j.CookieJar.Cookies(u)
}

// Redact removes the client's secrets from text that came from the other side.
func (c *Client) Redact(text string) string {
	if c.tokens != nil {
		text = c.tokens.redact(text)
	}
	return c.secrets.Replace(text)
}

// Cause returns the error of a request without the URL that net/http puts in it,
// whose query may be secret.
func Cause(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}

// EndsByClosing reports whether a cut in the body would go unnoticed.
func EndsByClosing(resp *http.Response) bool {
	return resp.ProtoMajor == 1 && resp.ContentLength < 0 && len(resp.TransferEncoding) == 0 && !resp.Uncompressed
}

// transport sees every request, so its rules hold for redirects as they do for links.
type transport struct {
	origin                  string
	hosts                   []string
	headers                 http.Header
	sameOrigin, crossOrigin paced
	login                   http.RoundTripper // sameOrigin, behind any authentication that takes requests of its own
}

func origin(u *url.URL) string {
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	return u.Scheme + "://" + strings.ToLower(u.Hostname()) + ":" + port
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	host := req.URL.Hostname()
	if !slices.ContainsFunc(t.hosts, func(allowed string) bool { return strings.EqualFold(allowed, host) }) {
		if req.Body != nil {
			_ = req.Body.Close() // as RoundTripper requires
		}
		return nil, fmt.Errorf("refused to go to another host, %q; if it is trusted, add it to poll.allowHosts or dump.allowHosts", host)
	}
	req = req.Clone(req.Context())
	req.Header.Del("Referer") // after a redirect it holds the earlier URL's query
	req.Header.Set("User-Agent", UserAgent)
	if origin(req.URL) != t.origin {
		return t.crossOrigin.RoundTrip(req)
	}
	kept := req.Header["Cookie"]
	maps.Copy(req.Header, t.headers)
	if given := t.headers["Cookie"]; given != nil && kept != nil {
		req.Header.Set("Cookie", strings.Join(slices.Concat(kept, given), "; "))
	}
	req.Host = cmp.Or(t.headers.Get("Host"), req.Host)
	return t.login.RoundTrip(req)
}

func (t *transport) CloseIdleConnections() {
	t.sameOrigin.next.CloseIdleConnections()
	t.crossOrigin.next.CloseIdleConnections()
}
