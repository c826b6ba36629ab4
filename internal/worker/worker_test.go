package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sdgate/sdgate/internal/sdtest"
	"github.com/sdgate/sdgate/state"
)

// script is a session that records what is done to it, and fails as it is told.
type script struct {
	mu              sync.Mutex
	events          []string
	roundErr, doErr error // each is returned once
}

func (s *script) open(context.Context) (Session, error) { s.add("open"); return s, nil }
func (s *script) Report(time.Duration) error            { return nil }
func (s *script) Close()                                { s.add("close") }

func (s *script) add(event string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.events = append(s.events, event)
}

func (s *script) Do(_ context.Context, c Command) (err error) {
	s.add(string(c.Action))
	err, s.doErr = s.doErr, nil
	return err
}

func (s *script) Round(context.Context) (pause time.Duration, err error) {
	s.add("round")
	err, s.roundErr = s.roundErr, nil
	if err != nil {
		return 0, err
	}
	return time.Hour, nil
}

// after lets time pass, and returns what happened meanwhile.
func (s *script) after(d time.Duration) (events string) {
	time.Sleep(d)
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	events, s.events = fmt.Sprint(s.events), nil
	return events
}

func run(t *testing.T, s *script) (*Loop, <-chan error) {
	l, done := NewLoop(s.open, nil, &Health{Logger: slog.New(slog.DiscardHandler)}), make(chan error, 1)
	go func() { done <- l.Run(t.Context()) }()
	return l, done
}

func TestACommandOrStopEndsThePause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &script{}
		l, done := run(t, s)
		sdtest.Expect(t, "the first hour", s.after(time.Hour-1), "[open round]")
		sdtest.Expect(t, "its end", s.after(1), "[round]")
		l.Send(Command{Action: Retry})
		sdtest.Expect(t, "a command", s.after(0), "[retry round]")
		l.Stop()
		sdtest.Expect(t, "stopping", s.after(0), "[close]")
		sdtest.Must(t, <-done)
	})
}

func TestAnErrorEndsTheSessionAndLosesNoCommand(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &script{doErr: errors.New("no store")}
		l, _ := run(t, s)
		s.after(0)
		l.Send(Command{Action: Resync})
		sdtest.Expect(t, "the failure", s.after(0), "[resync close]")
		sdtest.Expect(t, "the error", fmt.Sprint(l.Err()), "no store")
		sdtest.Expect(t, "the backoff", s.after(time.Second), "[open resync round]")
		sdtest.Must(t, l.Err())
	})
}

func TestOnlyATakeoverEndsTheLoop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &script{roundErr: ErrReopen}
		l, done := run(t, s)
		sdtest.Expect(t, "reopening", s.after(0), "[open round close open round]")
		s.roundErr = state.ErrTakenOver
		l.Send(Command{Action: Retry})
		if err := <-done; !errors.Is(err, state.ErrTakenOver) {
			t.Errorf("Run returned %v", err)
		}
	})
}
