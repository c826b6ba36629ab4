//go:build linux

package fault

import (
	"context"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"time"

	"github.com/sdgate/sdgate/internal/sdtest"
)

// sourceFault answers a request in place of the source.
type sourceFault func(*sdtest.Source, http.ResponseWriter, sdtest.Request)

var sourceFaults = map[string]sourceFault{
	"500": answer(http.StatusInternalServerError, "text/plain", ""),
	"503": answer(http.StatusServiceUnavailable, "text/plain", ""),
	"404": answer(http.StatusNotFound, "text/plain", ""),

	"HTML with 200": answer(http.StatusOK, "text/html", "<html><body>Please log in</body></html>"),
	"an empty 200":  answer(http.StatusOK, sdtest.RDFXML, ""),

	"a cut-off body":                 cutOff(false),
	"half a body with a true length": cutOff(true),

	"down":   func(*sdtest.Source, http.ResponseWriter, sdtest.Request) { panic(http.ErrAbortHandler) },
	"a hang": func(_ *sdtest.Source, _ http.ResponseWriter, r sdtest.Request) { <-r.Context().Done() },
}

func answer(status int, contentType, body string) sourceFault {
	return func(_ *sdtest.Source, w http.ResponseWriter, _ sdtest.Request) {
		w.Header().Set("Content-Type", contentType)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func cutOff(trueLength bool) sourceFault {
	return func(s *sdtest.Source, w http.ResponseWriter, r sdtest.Request) {
		whole := httptest.NewRecorder()
		s.Serve(whole, r)
		w.Header().Set("Content-Type", whole.Header().Get("Content-Type"))
		if !trueLength {
			w.Header().Set("Content-Length", strconv.Itoa(whole.Body.Len()))
		}
		_, _ = w.Write(whole.Body.Next(whole.Body.Len() / 2))
	}
}

// cacheLifetime is how long the cache keeps a copy.
const cacheLifetime = 3 * time.Second

// newCache returns a cache that, like Varnish, takes no notice of what a request asks of it.
func newCache() sourceFault {
	type stored struct {
		*httptest.ResponseRecorder
		made time.Time
	}
	var mu sync.Mutex
	copies := map[string]stored{}
	return func(s *sdtest.Source, w http.ResponseWriter, r sdtest.Request) {
		mu.Lock()
		key := r.Host + r.URL.String()
		c := copies[key]
		if time.Since(c.made) > cacheLifetime {
			c = stored{httptest.NewRecorder(), time.Now()}
			c.Header().Set("Date", s.Now().Format(http.TimeFormat))
			r.Header.Del("If-None-Match")
			s.Serve(c, r)
			copies[key] = c
		}
		mu.Unlock()
		maps.Copy(w.Header(), c.Header())
		w.Header().Set("Cache-Control", fmt.Sprint("max-age=", cacheLifetime.Seconds()))
		w.Header().Set("Age", strconv.Itoa(int(time.Since(c.made).Seconds())))
		w.WriteHeader(c.Code)
		_, _ = w.Write(c.Body.Bytes())
	}
}

// newRateLimit returns a limit of twenty requests a second, for all sources together.
func newRateLimit() sourceFault {
	turns := time.Tick(50 * time.Millisecond)
	return func(s *sdtest.Source, w http.ResponseWriter, r sdtest.Request) {
		select {
		case <-turns:
			s.Serve(w, r)
		default:
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	}
}

// afflict has a fault answer a source's requests for fragments and exports, or all of them.
func afflict(s *sdtest.Source, fault sourceFault, feedsToo bool) {
	s.Intercept(func(w http.ResponseWriter, r sdtest.Request) bool {
		hit := feedsToo || r.Kind == sdtest.FragmentData || r.Kind == sdtest.SnapshotData
		if hit {
			fault(s, w, r)
		}
		return hit
	})
}

// subscriberFault decides the answer to a batch, and how many of its entries are applied.
type subscriberFault func(sdtest.Batch) (applied int, response sdtest.Response)

var subscriberFaults = map[string]subscriberFault{
	"500 with an id": reject(func(e sdtest.Entry) string { return e.ID }),
	"500 with no id": reject(func(sdtest.Entry) string { return "" }),

	"500 with a foreign id": func(sdtest.Batch) (int, sdtest.Response) {
		return 0, sdtest.Response{Status: http.StatusInternalServerError, Body: "urn:elsewhere:1"}
	},
	"500 after half of each batch": func(b sdtest.Batch) (int, sdtest.Response) {
		return len(b.Entries) / 2, sdtest.Response{Status: http.StatusInternalServerError}
	},
	"502 after all of each batch": func(b sdtest.Batch) (int, sdtest.Response) {
		return len(b.Entries), sdtest.Response{Status: http.StatusBadGateway}
	},
	"503": func(sdtest.Batch) (int, sdtest.Response) {
		return 0, sdtest.Response{Status: http.StatusServiceUnavailable, Header: http.Header{"Retry-After": {"1"}}}
	},
	"a hang": func(b sdtest.Batch) (int, sdtest.Response) {
		<-b.Request.Context().Done()
		return 0, sdtest.Response{Status: http.StatusGatewayTimeout}
	},
}

// reject refuses one resource in ten, having applied the entries before it.
func reject(body func(sdtest.Entry) string) subscriberFault {
	return func(b sdtest.Batch) (int, sdtest.Response) {
		for i, e := range b.Entries {
			if crc32.ChecksumIEEE([]byte(e.Resource))%10 == 0 {
				return i, sdtest.Response{Status: http.StatusInternalServerError, Body: body(e)}
			}
		}
		return len(b.Entries), sdtest.Response{}
	}
}

// stall holds each batch until a context ends. It then applies it, unless the sender has
// left: the promises do not cover a subscriber that applies a request after that.
func stall(ctx context.Context) subscriberFault {
	return func(b sdtest.Batch) (int, sdtest.Response) {
		select {
		case <-ctx.Done():
		case <-b.Request.Context().Done():
		}
		if b.Request.Context().Err() != nil {
			return 0, sdtest.Response{Status: http.StatusGatewayTimeout}
		}
		return len(b.Entries), sdtest.Response{}
	}
}
