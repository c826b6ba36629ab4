package httpclient

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestRatesAsTheyAreTyped(t *testing.T) {
	for text, want := range map[string]Rate{
		"5/s": {5, time.Second}, " 300 / Min ": {300, time.Minute}, "1/hour": {1, time.Hour},
		"5": {}, "0/s": {}, "0.5/s": {}, "1.000/m": {}, "5/ms": {}, "-1/s": {}, "5/d": {}, "": {},
	} {
		if got := ParseRate(text); got != want {
			t.Errorf("%q gives %v, want %v", text, got, want)
		}
	}
}

func TestNoPeriodHoldsMoreArrivalsThanTheRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, began := NewLimiter(Rate{5, time.Second}), time.Now()
		var mu sync.Mutex
		var turns, arrivals []time.Time
		var senders sync.WaitGroup
		for sender := range uint64(3) {
			senders.Go(func() {
				random := rand.New(rand.NewPCG(1, sender))
				for range 100 {
					turn, _ := l.wait(t.Context())
					given := time.Now()
					time.Sleep(time.Duration(random.IntN(60)) * time.Millisecond)
					mu.Lock()
					turns, arrivals = append(turns, given), append(arrivals, time.Now())
					mu.Unlock()
					turn.end()
				}
			})
		}
		senders.Wait()
		slices.SortFunc(turns, time.Time.Compare)
		for i := range arrivals {
			if i >= 5 && arrivals[i].Sub(arrivals[i-5]) < time.Second || i > 0 && turns[i].Sub(turns[i-1]) < 200*time.Millisecond {
				t.Fatalf("request %d came too early", i)
			}
		}
		if first, all := turns[0].Sub(began), time.Since(began); first < 200*time.Millisecond || all > 66*time.Second {
			t.Errorf("the first turn came after %s, and 300 took %s", first, all)
		}
	})
}

func TestEveryHopTakesATurnThatItsTimeoutDoesNotCount(t *testing.T) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) < 3 {
			http.Redirect(w, r, "/further", http.StatusFound)
		}
	}))
	defer server.Close()
	c, err := New(Settings{URL: server.URL}, 1, nil)
	if err != nil {
		t.Fatal(err)
	}
	l := NewLimiter(Rate{1000, time.Second})
	c.Limit(l)
	done, _ := c.Reserve(t.Context())
	defer done()
	_ = l.front.Acquire(t.Context(), 1) // so the second hop must wait

	ctx, timeout, cancel := WithTimeout(t.Context(), time.Hour, context.DeadlineExceeded)
	defer cancel()
	go func() {
		defer l.front.Release(1)
		for !l.IsHolding() && ctx.Err() == nil {
			time.Sleep(time.Millisecond)
		}
		if timeout.Stop() || requests.Load() != 1 {
			t.Errorf("the timeout ran during the wait, or %d requests went before it", requests.Load())
		}
	}()
	req, _ := http.NewRequestWithContext(ctx, http.MethodGet, server.URL, nil)
	resp, err := c.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	_ = resp.Body.Close()
	if len(l.recent) != 3 || !timeout.Stop() {
		t.Errorf("3 requests took %d turns, or the timeout did not run again", len(l.recent))
	}
}

func TestARepeatOnABrokenConnectionTakesATurnAndATokenIsGotAfterIt(t *testing.T) {
	l := NewLimiter(Rate{1000, time.Second})
	turns := func() int {
		_ = l.front.Acquire(t.Context(), 1)
		defer l.front.Release(1)
		return len(l.recent)
	}
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/token" {
			w.Header().Set("Content-Type", "application/json")
			_, _ = fmt.Fprintf(w, `{"access_token": "after-%d"}`, turns())
		} else if r.Header.Get("Authorization") != "Bearer after-1" {
			t.Errorf("the token is %q", r.Header.Get("Authorization"))
		} else if requests.Add(1) == 2 {
			panic(http.ErrAbortHandler)
		}
	}))
	defer server.Close()
	c, err := New(Settings{URL: server.URL, Auth: Auth{OAuth2: &OAuth2{TokenURL: server.URL + "/token"}}}, 1, nil)
	if err != nil {
		t.Fatal(err)
	}
	c.Limit(l)
	for range 2 {
		resp, err := c.Get(server.URL)
		if err != nil {
			t.Fatal(err)
		}
		_ = resp.Body.Close()
	}
	if requests.Load() != 3 || turns() != 3 {
		t.Errorf("%d requests took %d turns, want 3 of each", requests.Load(), turns())
	}
}
