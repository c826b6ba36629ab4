package receiver

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/sdgate/sdgate/internal/config"
)

// piped is the response to a request that comes through a pipe.
type piped struct {
	http.ResponseWriter
	net.Conn
}

func (p piped) Write(b []byte) (int, error) { return p.ResponseWriter.Write(b) }

func TestASenderThatStallsKeepsOutNoSmallPushAndSoonLosesItsShare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit = 1 << 20
		r := &Receiver{env: config.Env{MaxPushBytes: limit}, memory: semaphore.NewWeighted(limit - limit/ownShare)}
		read := func(w http.ResponseWriter, from io.Reader) (*body, error) {
			b := r.newBody(w, httptest.NewRequest(http.MethodPost, "/", from))
			_, err := io.Copy(io.Discard, b)
			b.release()
			return b, err
		}
		sender, server := net.Pipe()
		go func() {
			_, _ = sender.Write(make([]byte, limit))
			synctest.Wait()
			if _, err := read(httptest.NewRecorder(), strings.NewReader(strings.Repeat("x", 10_000))); err != nil {
				t.Errorf("a small push: %v", err)
			}
		}()
		began := time.Now()
		stalled, err := read(piped{httptest.NewRecorder(), server}, server)
		if !errors.Is(err, errTooSlow) || stalled.refused.status != http.StatusRequestTimeout || time.Since(began) != maxSilence {
			t.Errorf("after %s: %v", time.Since(began), err)
		}
	})
}
