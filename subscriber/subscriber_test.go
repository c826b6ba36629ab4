package subscriber_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/sdtest"
	"github.com/sdgate/sdgate/pusher"
	"github.com/sdgate/sdgate/subscriber"
)

const (
	key      = "whsec_MDEyMzQ1Njc4OTAxMjM0NTY3ODkwMTIz"
	otherKey = "whsec_YWJjZGVmZ2hpamFiY2RlZmdoaWphYmNk"
)

// deliver runs a real pusher against a handler, with the resources urn:a to urn:c in its log.
func deliver(t *testing.T, sender pusher.Config, receiver subscriber.Config) *pusher.Pusher {
	t.Parallel()
	handler, err := subscriber.NewHandler(receiver)
	sdtest.Must(t, err)
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)

	conn, store := sdtest.Connect(t, bridge.Options{URL: sdtest.StartNATS(t).URL})
	log, err := conn.Log(t.Context(), "things")
	sdtest.Must(t, err)
	writer, err := log.Writer(t.Context())
	sdtest.Must(t, err)
	_, err = writer.Append(t.Context(), []*bridge.Fragment{
		{Identifiers: []bridge.Identifier{{IRI: "urn:a"}}, MediaType: "application/n-triples", Body: []byte("<urn:a> <urn:p> \"å & ø\" .\n")},
		{Identifiers: []bridge.Identifier{{IRI: "urn:b"}}, MediaType: "text/plain", Body: []byte("b")},
		{Identifiers: []bridge.Identifier{{IRI: "urn:c"}}, Deleted: true},
	})
	sdtest.Must(t, err)

	sender.Subscriber, sender.Collection, sender.URL = "s", "things", server.URL
	p := pusher.New(sender, conn, store)
	var running sync.WaitGroup
	running.Go(func() { _ = p.Run(t.Context()) })
	t.Cleanup(running.Wait)
	return p
}

func TestARejectedChangeIsParkedAndAFailedBatchComesAgain(t *testing.T) {
	var mu sync.Mutex
	held, calls := map[string]string{}, 0
	apply := func(_ context.Context, changes []subscriber.Change) error {
		mu.Lock()
		defer mu.Unlock()
		calls++
		if calls == 1 {
			return errors.New("busy")
		}
		for _, c := range changes {
			if c.Resource == "urn:b" {
				return fmt.Errorf("store: %w", subscriber.Reject(c, errors.New("too short")))
			}
			held[c.Resource] = fmt.Sprintf("%t %s", c.Deleted, c.Body)
		}
		return nil
	}
	p := deliver(t, pusher.Config{Gzip: true, SigningKeys: []string{key + " "}}, subscriber.Config{Apply: apply, SigningKeys: []string{otherKey, key + "\n"}})
	sdtest.Eventually(t, "a parked resource", func() bool { return p.Status(t.Context()).ParkedCount == 1 })

	mu.Lock()
	defer mu.Unlock()
	sdtest.Expect(t, "what is held", held, map[string]string{"urn:a": "false <urn:a> <urn:p> \"å & ø\" .\n", "urn:c": "true "})
	if parked := p.Status(t.Context()).Parked[0]; parked.Resource != "urn:b" || !strings.Contains(parked.Reason, "store: too short") {
		t.Errorf("parked %+v", parked)
	}
}

func TestARequestThatMayNotBeTakenNeverReachesApply(t *testing.T) {
	for name, c := range map[string]struct {
		sender   pusher.Config
		receiver subscriber.Config
		want     string
	}{
		"unsigned":       {pusher.Config{}, subscriber.Config{SigningKeys: []string{key}}, "401"},
		"another key":    {pusher.Config{SigningKeys: []string{otherKey}}, subscriber.Config{SigningKeys: []string{key}}, "401"},
		"another format": {pusher.Config{Format: pusher.SPARQL}, subscriber.Config{}, "415"},
		"too large":      {pusher.Config{Gzip: true}, subscriber.Config{MaxBytes: 600}, "413"},
	} {
		t.Run(name, func(t *testing.T) {
			c.receiver.Apply = func(context.Context, []subscriber.Change) error { t.Error("it was applied"); return nil }
			p := deliver(t, c.sender, c.receiver)
			sdtest.Eventually(t, c.want, func() bool { return strings.Contains(p.Status(t.Context()).LastError, c.want) })
		})
	}
}

func TestAnEntryThatCannotBeReadIsNamed(t *testing.T) {
	handler, err := subscriber.NewHandler(subscriber.Config{Apply: func(context.Context, []subscriber.Change) error { return errors.New("applied") }})
	sdtest.Must(t, err)
	for body, want := range map[string]string{
		strings.Replace(push, "<sd:resource>urn:meter:8</sd:resource>", "", 1): "500 urn:change:2",
		push[:len(push)-3]: "400 not an Atom feed",
	} {
		request, response := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)), httptest.NewRecorder()
		request.Header.Set("Content-Type", "application/atom+xml")
		handler.ServeHTTP(response, request)
		if got := fmt.Sprint(response.Code, " ", response.Body); !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAKeyThatIsEmptyOrMalformedIsRefused(t *testing.T) {
	for _, bad := range []string{"", "whsec_", "not base64!"} {
		cfg := subscriber.Config{Apply: func(context.Context, []subscriber.Change) error { return nil }, SigningKeys: []string{key, bad}}
		if _, err := subscriber.NewHandler(cfg); err == nil {
			t.Errorf("%q was taken", bad)
		}
	}
}

func TestAnyErrorOfApplyMeansTryLater(t *testing.T) {
	p := deliver(t, pusher.Config{}, subscriber.Config{Apply: func(context.Context, []subscriber.Change) error {
		return fmt.Errorf("another service: %w", &http.MaxBytesError{})
	}})
	sdtest.Eventually(t, "an answer", func() bool { return p.Status(t.Context()).LastError != "" })
	if got := p.Status(t.Context()).LastError; !strings.Contains(got, "503") {
		t.Errorf("the error is %q, want a 503", got)
	}
}
