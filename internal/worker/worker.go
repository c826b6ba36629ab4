// Package worker is the loop around every poller and pusher: rounds, pauses, commands, and
// starting again from the store after an error.
package worker

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/sdgate/sdgate/internal/retry"
	"github.com/sdgate/sdgate/state"
)

var storeBackoff = retry.Backoff{First: 250 * time.Millisecond, Last: 5 * time.Second}

// ErrReopen is an error of a round that is no failure. Opening a new session mends it.
var ErrReopen = errors.New("the stored records have changed")

// Session is all that a worker has read from the store. It is closed at its first error,
// since whatever it holds may then be out of date.
type Session interface {
	// Do carries out a command. One that fails is given to the next session.
	Do(context.Context, Command) error
	// Round does a piece of work, and returns how long to pause. Its errors are the store's.
	Round(context.Context) (pause time.Duration, err error)
	// Report publishes the status, and returns what is wrong with the source or the subscriber.
	Report(pause time.Duration) error
	Close()
}

// Loop drives one worker. Step, Run and Close belong to one goroutine; the other methods may
// be called from any.
type Loop struct {
	open    func(context.Context) (Session, error)
	invalid error
	health  *Health

	session     Session
	storeErrors int // in a row

	mu       sync.Mutex
	commands []Command
	stopped  bool
	wake     chan struct{}
}

// NewLoop returns a loop that gets its sessions from open. If the worker's settings are of no
// use, invalid says why, and is all that comes of the loop.
func NewLoop(open func(context.Context) (Session, error), invalid error, health *Health) *Loop {
	return &Loop{open: open, invalid: invalid, health: health, wake: make(chan struct{}, 1)}
}

// Run does rounds until the context ends or Stop is called, and then returns nil. It returns an
// error only if the settings are invalid, or another replica has taken over.
func (l *Loop) Run(ctx context.Context) error {
	defer l.Close()
	defer CountIdler()()
	for l.invalid == nil && ctx.Err() == nil && !l.isStopped() {
		pause, err := l.Step(ctx)
		if errors.Is(err, state.ErrTakenOver) {
			return err
		}
		var busy <-chan struct{}
		if idler, ok := l.session.(Idler); ok && err == nil {
			busy = idler.Idle()
		}
		if busy != nil {
			pause = IdlePause()
		}
		select {
		case <-time.After(pause):
		case <-busy:
		case <-l.wake:
		case <-ctx.Done():
		}
	}
	return l.invalid
}

// Step does one round, and returns how long to pause before the next, also after an error.
func (l *Loop) Step(ctx context.Context) (pause time.Duration, err error) {
	pause, err = l.round(ctx)
	if errors.Is(err, ErrReopen) {
		l.Close()
		err = l.ensureSession(ctx)
	}
	if err == nil {
		l.storeErrors = 0
		err = l.session.Report(pause)
	} else {
		l.Close()
		l.storeErrors++
		pause = max(pause, storeBackoff.After(l.storeErrors))
	}
	if ctx.Err() == nil && !errors.Is(err, state.ErrTakenOver) {
		l.health.Record(err)
	}
	return pause, err
}

func (l *Loop) round(ctx context.Context) (pause time.Duration, err error) {
	if err := l.ensureSession(ctx); err != nil {
		return 0, err
	}
	if err := l.doCommands(ctx); err != nil {
		return 0, err
	}
	return l.session.Round(ctx)
}

func (l *Loop) ensureSession(ctx context.Context) error {
	if l.session != nil || l.invalid != nil {
		return l.invalid
	}
	session, err := l.open(ctx)
	if err == nil {
		l.session = session
	}
	return err
}

// Close ends the session, so that the next round starts from the store.
func (l *Loop) Close() {
	if l.session != nil {
		l.session.Close()
		l.session = nil
	}
}

// Err returns the error of the last round.
func (l *Loop) Err() error { return l.health.Err() }

// Claim is a worker's hold on its cursor or checkpoint. A new worker takes the record from
// whoever has it. From then on, any other owner is its successor, to whom it gives way.
type Claim struct {
	Owner string // this worker, by a name that is new
	Held  bool   // the record has been stored with that name
}

// IsLost reports whether a record with this owner has been taken over.
func (c Claim) IsLost(owner string) bool { return c.Held && owner != c.Owner && owner != "" }
