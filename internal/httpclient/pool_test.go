package httpclient

import (
	"context"
	"crypto/md5" //nolint:gosec // digest authentication prescribes it
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
)

func TestAConnectionOnWhichARequestTimedOutIsNotUsedAgain(t *testing.T) {
	for _, stall := range []string{"/before-the-answer", "/in-the-body"} {
		t.Run(stall, func(t *testing.T) {
			ctx, timeOut := context.WithCancel(t.Context())
			defer timeOut()
			s := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				switch r.URL.Path {
				case "/":
					_, _ = io.WriteString(w, r.Proto+" from "+r.RemoteAddr)
					return
				case "/before-the-answer":
					timeOut()
				default:
					w.(http.Flusher).Flush()
				}
				<-r.Context().Done()
			}))
			s.EnableHTTP2 = true
			s.StartTLS()
			t.Cleanup(s.Close)
			c := newClient(t, Settings{URL: s.URL, TLS: TLS{CA: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}))}})

			first, _ := get(c, s.URL)
			busy, err := c.Get(s.URL + "/keeps-the-connection-busy")
			if again, _ := get(c, s.URL); err != nil || again != first || !strings.HasPrefix(first, "HTTP/2") {
				t.Fatalf("the first requests went by %q and %q (%v)", first, again, err)
			}
			defer func() { _ = busy.Body.Close() }()

			req, _ := http.NewRequestWithContext(ctx, http.MethodGet, s.URL+stall, nil)
			if resp, err := c.Do(req); err == nil {
				timeOut()
				_, _ = io.ReadAll(resp.Body)
				_ = resp.Body.Close()
			}
			if next, err := get(c, s.URL); err != nil || next == first || !strings.HasPrefix(next, "HTTP/2") {
				t.Errorf("the next went by %q (%v)", next, err)
			}
		})
	}
}

func TestDigestAnswersTheOriginsChallengeAlone(t *testing.T) {
	hash := func(text string) string { return fmt.Sprintf("%x", md5.Sum([]byte(text))) } //nolint:gosec // as above
	challenger := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/basic" {
			http.Error(w, "no challenge", http.StatusUnauthorized)
			return
		}
		want := hash(hash("dba:store:hunter2") + ":n0nce:" + hash(r.Method+":"+r.URL.RequestURI()))
		if got := regexp.MustCompile(`response="(\w+)"`).FindStringSubmatch(r.Header.Get("Authorization")); got == nil || got[1] != want {
			w.Header().Set("WWW-Authenticate", `Digest realm="store", nonce="n0nce"`)
			http.Error(w, "refused", http.StatusUnauthorized)
		}
	})
	own, other := httptest.NewServer(challenger), httptest.NewServer(challenger)
	t.Cleanup(own.Close)
	t.Cleanup(other.Close)
	c := newClient(t, Settings{URL: own.URL, Auth: Auth{Digest: Basic{"dba", "hunter2"}}})
	for address, want := range map[string]string{own.URL + "/update?a=b": "", own.URL + "/basic": "", other.URL: "refused\n"} {
		if got, err := get(c, address); got != want || err != nil {
			t.Errorf("%s answers %q (%v), want %q", address, got, err, want)
		}
	}
	if shown := c.Redact("hunter2"); shown != "[redacted]" {
		t.Errorf("the password is shown as %q", shown)
	}
}
