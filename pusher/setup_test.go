package pusher

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/sdtest"
	"github.com/sdgate/sdgate/internal/worker"
	"github.com/sdgate/sdgate/state"
)

func TestMain(m *testing.M) {
	sdtest.RunAtOnce(8)
	m.Run()
}

// base starts the IRI of every resource, which tests call by the rest.
const base = "http://example.org/"

// rig is a log, a subscriber, and a pusher whose rounds the test drives.
type rig struct {
	*Pusher
	t       *testing.T
	nats    *sdtest.NATS
	log     *bridge.Log
	writer  *bridge.Writer
	sub     *sdtest.Subscriber
	session **session // the latest
	seen    int       // batches that expectSent has compared
}

func newRig(t *testing.T, adjust ...func(*Config)) *rig {
	t.Parallel()
	r := &rig{t: t, nats: sdtest.StartNATS(t), sub: sdtest.NewSubscriber(t)}
	conn, store := sdtest.Connect(t, bridge.Options{URL: r.nats.URL})
	r.Pusher = New(Config{
		Subscriber: "search", Collection: "things", URL: r.sub.URL, Client: &http.Client{},
		Timeout: sdtest.Timeout, MaxEntries: 100, MaxBytes: 1_000_000,
	}, conn, store)
	r.openLog()
	return r.another(adjust...)
}

// another returns a rig with a new pusher, by default of the same checkpoint.
func (r *rig) another(adjust ...func(*Config)) *rig {
	other, cfg := *r, r.cfg
	for _, change := range adjust {
		change(&cfg)
	}
	other.Pusher = New(cfg, r.conn, r.store)
	other.session = new(*session)
	p, latest := other.Pusher, other.session
	p.loop = worker.NewLoop(func(ctx context.Context) (worker.Session, error) {
		s, err := p.open(ctx)
		*latest, _ = s.(*session)
		return s, err
	}, nil, &worker.Health{Logger: p.cfg.Logger})
	r.t.Cleanup(func() { other.Close(r.t.Context()) })
	return &other
}

func (r *rig) restart(adjust ...func(*Config)) {
	r.Close(r.t.Context())
	*r = *r.another(adjust...)
}

func (r *rig) openLog() {
	r.t.Helper()
	var err error
	r.log, err = r.conn.Log(r.t.Context(), r.cfg.Collection)
	sdtest.Must(r.t, err)
	r.writer, err = r.log.Writer(r.t.Context())
	sdtest.Must(r.t, err)
}

func expectText(t *testing.T, err error, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, want one with %q", err, want)
		}
	}
}

// expectPause allows for jitter, which is up to a quarter.
func expectPause(t *testing.T, got, want time.Duration) {
	t.Helper()
	if got < min(want, 45*time.Second) || got > min(want+want/4, time.Minute) {
		t.Errorf("the pause is %s, want about %s", got, want)
	}
}

// fragments reads a shorthand: "a=1" is a state, "a=" a deletion, and "a+b=1" has two identifiers.
func fragments(shorthand string) (all []*bridge.Fragment) {
	for word := range strings.FieldsSeq(shorthand) {
		names, value, _ := strings.Cut(word, "=")
		digest := sha256.Sum256([]byte(value))
		f := &bridge.Fragment{MediaType: "text/plain", Prefix: base, Body: []byte(value), Deleted: value == "", Digest: bridge.Key(digest[:])}
		for name := range strings.SplitSeq(names, "+") {
			f.Identifiers = append(f.Identifiers, bridge.Identifier{Kind: bridge.SubjectIdentifier, IRI: base + name})
		}
		all = append(all, f)
	}
	return all
}

func numbered(count int, value string) string {
	var b strings.Builder
	for n := range count {
		fmt.Fprintf(&b, "r%d=%s ", n, value)
	}
	return b.String()
}

func (r *rig) put(shorthand string) {
	r.t.Helper()
	r.append(fragments(shorthand))
}

func (r *rig) append(all []*bridge.Fragment) {
	r.t.Helper()
	_, err := r.writer.Append(r.t.Context(), all)
	sdtest.Must(r.t, err)
}

// until runs rounds, without their pauses, until done. It returns the last round's result.
func (r *rig) until(what string, done func() bool) (pause time.Duration, err error) {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), sdtest.Timeout)
	defer cancel()
	for !done() {
		if ctx.Err() != nil {
			r.t.Fatalf("waited in vain for %s; the status is %+v", what, r.status())
		}
		pause, err = r.Push(ctx)
	}
	return pause, err
}

// request runs rounds until one has made a request.
func (r *rig) request() (time.Duration, error) {
	r.t.Helper()
	before := r.monitor.report.Get().Requests
	return r.until("a request", func() bool { return r.monitor.report.Get().Requests > before })
}

// requests makes a number of requests, and returns the pause after each.
func (r *rig) requests(count int) (pauses []time.Duration) {
	r.t.Helper()
	for range count {
		pause, _ := r.request()
		pauses = append(pauses, pause)
	}
	return pauses
}

// round runs one round, which must not fail.
func (r *rig) round() {
	r.t.Helper()
	_, err := r.Push(r.t.Context())
	sdtest.Must(r.t, err)
}

// catchUp runs rounds until the checkpoint is at the log's end.
func (r *rig) catchUp() {
	r.t.Helper()
	_, _ = r.until("the log's end", func() bool {
		at := r.checkpoint()
		return at.Rewind == nil && !at.Position.Logged.Before(r.writer.End().Logged) && at.Position.Sequence == r.writer.End().Sequence
	})
}

// elapse makes every timer of the pusher run out.
func (r *rig) elapse() {
	if s := *r.session; s != nil {
		s.checkpoint.refreshed, s.rejects.suspectsDue = time.Time{}, time.Time{}
		for _, a := range s.rejects.byKey {
			a.due = time.Time{}
		}
	}
}

// skipWait runs a round, and then acts as if its pause had passed. With no pause and nothing
// ahead in the log, that is the wait for the next reject to be due.
func (r *rig) skipWait() time.Duration {
	wait, _ := r.Push(r.t.Context()) // its error is the subscriber's
	rs := &(*r.session).rejects
	if wait == 0 && r.monitor.report.Get().ahead.Count == 0 && len(rs.byKey) > 0 {
		wait = time.Hour
		for _, a := range rs.byKey {
			due := a.due
			if a.stage == suspected {
				due = rs.suspectsDue
			}
			wait = max(0, min(wait, time.Until(due)))
		}
	}
	rs.suspectsDue = rs.suspectsDue.Add(-wait)
	for _, a := range rs.byKey {
		a.due = a.due.Add(-wait)
	}
	return wait
}

func (r *rig) expectSuspects(want ...string) {
	r.t.Helper()
	var shown []string
	for _, p := range r.status().Suspects {
		shown = append(shown, strings.TrimPrefix(p.Resource, base))
	}
	sdtest.Expect(r.t, "the suspects", shown, want)
}

func (r *rig) status() Status { return r.Status(r.t.Context()) }

func (r *rig) checkpoint() *state.Checkpoint {
	r.t.Helper()
	c, err := r.store.Checkpoint(r.t.Context(), r.cfg.Subscriber, r.cfg.Collection)
	sdtest.Must(r.t, err)
	return c
}

func (r *rig) expectCheckpoint(want uint64) {
	r.t.Helper()
	sdtest.Expect(r.t, "the checkpoint", r.checkpoint().Position.Sequence, want)
}

// expectParked compares both the store and the status.
func (r *rig) expectParked(want ...string) {
	r.t.Helper()
	records, err := r.store.Parked(r.t.Context(), r.cfg.Subscriber, r.cfg.Collection)
	sdtest.Must(r.t, err)
	var stored, shown []string
	for _, p := range records {
		stored = append(stored, strings.TrimPrefix(p.Resource, base))
	}
	for _, p := range r.status().Parked {
		shown = append(shown, strings.TrimPrefix(p.Resource, base))
	}
	sdtest.Expect(r.t, "what is stored as parked", stored, want)
	sdtest.Expect(r.t, "what is shown as parked", shown, want)
}

// expectSent compares the batches since the last call. One that was not accepted starts with "!".
func (r *rig) expectSent(want ...string) {
	r.t.Helper()
	var got []string
	for _, b := range r.sub.Batches()[r.seen:] {
		var words []string
		for _, e := range b.Entries {
			words = append(words, strings.TrimPrefix(e.Resource, base)+"="+e.Value)
		}
		text := strings.Join(words, " ")
		if b.Status/100 != 2 {
			text = "!" + text
		}
		got = append(got, text)
	}
	r.seen += len(got)
	sdtest.Expect(r.t, "what was sent", got, want)
}

func (r *rig) forgetSent() { r.seen = len(r.sub.Batches()) }

func (r *rig) answer(response sdtest.Response) {
	r.sub.Respond(func(sdtest.Batch) sdtest.Response { return response })
}

// refuseBad answers a batch that holds the value "bad" with a status, and accepts any other.
func (r *rig) refuseBad(status int, named bool) {
	r.sub.Respond(func(b sdtest.Batch) sdtest.Response {
		switch i := slices.IndexFunc(b.Entries, func(e sdtest.Entry) bool { return e.Value == "bad" }); {
		case i < 0:
			return sdtest.Response{}
		case named:
			return sdtest.Response{Status: status, Body: " " + b.Entries[i].ID + "\r\n"}
		}
		return sdtest.Response{Status: status, Body: "cannot store that"}
	})
}

// parkBad logs fragments, and runs until the bad ones among them are parked.
func (r *rig) parkBad(shorthand string) {
	r.t.Helper()
	r.refuseBad(http.StatusInternalServerError, true)
	r.put(shorthand)
	r.catchUp()
	r.forgetSent()
}
