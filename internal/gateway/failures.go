package gateway

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/sdgate/sdgate/internal/config"
	"github.com/sdgate/sdgate/internal/receiver"
	"github.com/sdgate/sdgate/internal/retry"
	"github.com/sdgate/sdgate/pusher"
	"github.com/sdgate/sdgate/state"
)

// The kinds of failure whose start is kept.
const (
	errorKind   = "error"
	warningKind = "warning"
	refusalKind = "refusal"
	configKind  = "configuration"
)

type failureKey struct{ what, subscriber, collection string }

// failures knows since when things have been failing, and keeps that in the store. It is safe for
// concurrent use.
type failures struct {
	mu    sync.Mutex
	known map[failureKey]*failure
	ended []*state.Failure // and still stored
}

type failure struct {
	since  time.Time
	stored *state.Failure // or nil
	seen   bool           // by this process, and not only read from the store
}

// note returns since when something has been failing, or zero if it is not. A new worker has no
// error before its first try, so one that was inherited ends only when isOver says so.
func (fs *failures) note(key failureKey, failing bool, isOver func(since time.Time) bool) time.Time {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	f := fs.known[key]
	switch {
	case failing && f == nil:
		f = &failure{since: time.Now().UTC()}
		fs.known[key] = f
		fallthrough
	case failing:
		f.seen = true
		return f.since
	case f != nil && (f.seen || isOver(f.since)):
		delete(fs.known, key)
		if f.stored != nil {
			fs.ended = append(fs.ended, f.stored)
		}
	}
	return time.Time{}
}

// since returns zero if nothing is known to fail.
func (fs *failures) since(key failureKey) time.Time {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	return cmp.Or(fs.known[key], &failure{}).since
}

// date adds to the answer of a job's worker, or of a receiver, since when it has been failing.
func (fs *failures) date(a *answer, subscriber, collection string) {
	errors, warnings := failureKey{errorKind, subscriber, collection}, failureKey{warningKind, "", collection}
	switch {
	case a.Push != nil:
		a.FailingSince = fs.note(errors, a.Error != "", func(since time.Time) bool { return a.Push.State == pusher.Current || a.Push.LastSuccess.After(since) })
	case a.Poll != nil:
		s := a.Poll
		failing := a.Error != "" || s.Snapshot.Error != "" || s.LastResync != nil && s.LastResync.Stopped != ""
		isOver := func(since time.Time) bool {
			return s.LastPoll.After(since) && s.Snapshot.Phase == "" && s.Waiting <= s.FailingCount
		}
		a.FailingSince, a.WarningSince = fs.note(errors, failing, isOver), fs.note(warnings, s.Warning != "", isOver)
	case a.Receive != nil:
		isOver := func(time.Time) bool { return a.Receive.Log.Last > 0 }
		a.FailingSince, a.WarningSince = fs.note(errors, a.Receive.Error != "", isOver), fs.note(warnings, a.Receive.Warning != "", isOver)
		a.Refused = fs.lastRefusal(collection, a.Receive)
	}
}

// lastRefusal returns when a sender with the token was refused, unless this replica has accepted a push since.
func (fs *failures) lastRefusal(collection string, s *receiver.Status) time.Time {
	key, last := failureKey{refusalKind, "", collection}, s.LastRefusal
	isRefusing := last.Time.After(s.LastAccepted) && last.Status != http.StatusUnauthorized
	fs.note(key, isRefusing, func(since time.Time) bool { return s.LastAccepted.After(since) || s.Log.Changed.After(since) })
	if isRefusing {
		return last.Time
	}
	return fs.since(key)
}

// load takes in what other replicas, and earlier processes, have stored.
func (fs *failures) load(ctx context.Context, store *state.Store) error {
	records, err := store.Failures(ctx)
	if err != nil {
		return err
	}
	fs.mu.Lock()
	defer fs.mu.Unlock()
	before := maps.Clone(fs.known)
	maps.DeleteFunc(fs.known, func(_ failureKey, f *failure) bool { return f.stored != nil })
	for _, r := range records {
		key := failureKey{r.What, r.Subscriber, r.Collection}
		if !slices.ContainsFunc(fs.ended, func(ended *state.Failure) bool { return *ended == *r }) {
			fs.known[key] = &failure{since: r.Since, stored: r, seen: before[key] != nil && before[key].seen}
		}
	}
	return nil
}

// save stores the starts and the ends since it was last called.
func (fs *failures) save(ctx context.Context, store *state.Store) error {
	fs.mu.Lock()
	known, ended := maps.Clone(fs.known), slices.Clone(fs.ended)
	fs.mu.Unlock()
	for _, r := range ended {
		if err := store.RemoveFailure(ctx, r); err != nil {
			return err
		}
	}
	fs.mu.Lock()
	fs.ended = fs.ended[len(ended):]
	fs.mu.Unlock()
	for key, f := range known {
		if f.stored != nil {
			continue
		}
		r := &state.Failure{What: key.what, Subscriber: key.subscriber, Collection: key.collection, Since: f.since}
		if err := store.SaveFailure(ctx, r); err != nil {
			return err
		}
		fs.mu.Lock()
		f.stored = r
		if fs.known[key] != f {
			fs.ended = append(fs.ended, r)
		}
		fs.mu.Unlock()
	}
	return nil
}

// watchFailures notices them though no one asks for the status.
func (g *Gateway) watchFailures(ctx context.Context) {
	fs, loadedAt := g.replicas.failures, -1
	for ; ctx.Err() == nil; _ = retry.Sleep(ctx, reloadEvery) {
		k := g.current.Get()
		workers, starts := g.workers.all()
		for _, w := range workers {
			if w.job.origin != nil || w.Err() != nil || !fs.since(failureKey{errorKind, w.job.subscriber, w.job.collection}).IsZero() {
				g.replicas.answer(ctx, question{Job: w.name})
			}
		}
		for name, c := range k.config.Collections {
			if c.Receive != nil {
				g.replicas.answer(ctx, question{Received: name})
			}
		}
		fs.dateConfig(k.config)
		// Whatever fails here is tried again, and the status tells of NATS.
		if g.current.ready() == nil && (starts == loadedAt || fs.load(ctx, k.store) == nil) {
			loadedAt = starts
			_ = fs.save(ctx, k.store)
		}
	}
}

func (fs *failures) dateConfig(cfg *config.Config) time.Time {
	return fs.note(failureKey{what: configKind}, len(cfg.Problems) > 0, func(time.Time) bool { return true })
}
