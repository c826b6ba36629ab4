package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats-server/v2/server"

	"github.com/sdgate/sdgate/internal/disk"
	"github.com/sdgate/sdgate/internal/retry"
)

const (
	// reserve is the room that fragments must leave on the disk, so that checkpoints can still be
	// stored and the sweep can free more.
	reserve = 16 << 20
	// minFree is what the server needs to start.
	minFree = 1 << 20
)

// embedded is a NATS server in this process, with no open port. A server that has failed to write
// never writes again, so it is stopped, and another is started once there is room. The methods
// that tell of the disk may be called on nil.
type embedded struct {
	opts   Options
	lock   *flock.Flock
	server atomic.Pointer[server.Server] // nil while the disk is full
	full   atomic.Bool
	lacked atomic.Int64 // the room that the latest fragments needed, if they were turned away
}

func embed(opts Options) (*embedded, error) {
	if err := os.MkdirAll(opts.Dir, 0o700); err != nil {
		return nil, fmt.Errorf("data directory: %w", err)
	}
	e := &embedded{opts: opts, lock: flock.New(filepath.Join(opts.Dir, "lock"))}
	if locked, err := e.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("data directory: %w", err)
	} else if !locked {
		return nil, fmt.Errorf("data directory %s is in use by another sdgate; stop that one or set SDGATE_DATA_DIR", opts.Dir)
	}
	if err := e.start(); err != nil && !e.full.Load() {
		e.close()
		return nil, err
	}
	return e, nil
}

func (e *embedded) start() error {
	e.full.Store(disk.Free(e.opts.Dir) < minFree)
	if err := e.failure(); err != nil {
		return err
	}
	srv, err := server.NewServer(&server.Options{
		ServerName: "sdgate",
		DontListen: true,
		NoSigs:     true,
		JetStream:  true,
		StoreDir:   e.opts.Dir,
		SyncAlways: true,
		MaxPayload: cmp.Or(max(e.opts.MaxPayload, 0), 8<<20),
		// A client that is slow must not be closed for it.
		MaxPending: 1 << 30,
		// Each page of a log has a client, and by default the last 10,000 would be remembered.
		MaxClosedClients: 1,
		// By default it would keep for good to the room that there is at its start.
		JetStreamMaxStore:  math.MaxInt64 / 2,
		JetStreamMaxMemory: 1 << 30,
	})
	if err != nil {
		return fmt.Errorf("embedded NATS: %w", err)
	}
	log := &serverLog{Logger: e.opts.Logger.With("component", "nats"), embedded: e}
	srv.SetLogger(log, false, false)
	srv.Start() // returns once the store is recovered
	if log.fatal != nil || e.full.Load() || !srv.ReadyForConnections(time.Minute) {
		shutDown(srv)
		return fmt.Errorf("embedded NATS in %s: %w", e.opts.Dir, cmp.Or(e.failure(), log.fatal, errors.New("it did not start")))
	}
	e.server.Store(srv)
	return nil
}

func (e *embedded) supervise(ctx context.Context) {
	for retry.Sleep(ctx, time.Second) == nil {
		if srv := e.server.Load(); srv != nil && !e.full.Load() && srv.JetStreamEnabled() {
			continue
		}
		shutDown(e.server.Swap(nil))
		if disk.Free(e.opts.Dir) < minFree {
			e.full.Store(true)
		} else if err := e.start(); err != nil {
			e.opts.Logger.Warn("cannot start the embedded NATS again", "error", err)
		}
	}
}

// InProcessConn connects a client to whichever server runs.
func (e *embedded) InProcessConn() (net.Conn, error) {
	if srv := e.server.Load(); srv != nil {
		return srv.InProcessConn()
	}
	return nil, errors.New("the embedded server is stopped")
}

func shutDown(srv *server.Server) {
	if srv != nil {
		srv.Shutdown()
		srv.WaitForShutdown()
	}
}

func (e *embedded) close() {
	if e != nil {
		shutDown(e.server.Swap(nil))
		_ = e.lock.Unlock() // it ends with the process in any case
	}
}

// observe takes in what the server has said, and returns failure.
func (e *embedded) observe(text string) error {
	if e != nil && (strings.Contains(text, "no space left on device") || strings.Contains(text, "quota exceeded")) {
		e.full.Store(true)
	}
	return e.failure()
}

// failure returns an error while the server cannot be used for a full disk.
func (e *embedded) failure() error {
	if e == nil || !e.full.Load() {
		return nil
	}
	return fmt.Errorf("the disk of %s is full; all goes on by itself once there is space", e.opts.Dir)
}

// checkFree returns an error unless the disk has so many bytes free.
func (e *embedded) checkFree(bytes int64) error {
	if e == nil || e.full.Load() {
		return e.failure()
	}
	if free := disk.Free(e.opts.Dir); free < bytes {
		return fmt.Errorf("the disk of %s is full, with %d MiB free where %d are needed; all goes on by itself once there is space", e.opts.Dir, free>>20, bytes>>20+1)
	}
	return nil
}

// admit returns an error unless fragments that take so many bytes leave the reserve free.
func (e *embedded) admit(bytes int64) error {
	if e == nil {
		return nil
	}
	if err := e.checkFree(reserve + bytes); err != nil {
		e.lacked.Store(bytes)
		return err
	}
	e.lacked.Store(0)
	return nil
}

// CheckRoom returns an error while the embedded server's disk has no room for fragments, or none for
// the latest that came. It returns nil for an external NATS, whose disks cannot be seen.
func (c *Conn) CheckRoom() error {
	if c.embedded == nil {
		return nil
	}
	return c.embedded.checkFree(reserve + c.embedded.lacked.Load())
}

// serverLog passes the embedded server's log on to ours.
type serverLog struct {
	*slog.Logger
	embedded *embedded
	fatal    error
}

func (l *serverLog) text(format string, v []any) string {
	text := fmt.Sprintf(format, v...)
	_ = l.embedded.observe(text)
	return text
}

func (l *serverLog) Tracef(string, ...any)           {}
func (l *serverLog) Debugf(string, ...any)           {}
func (l *serverLog) Noticef(format string, v ...any) { l.Debug(fmt.Sprintf(format, v...)) }
func (l *serverLog) Warnf(format string, v ...any)   { l.Warn(l.text(format, v)) }
func (l *serverLog) Errorf(format string, v ...any)  { l.Error(l.text(format, v)) }
func (l *serverLog) Fatalf(format string, v ...any)  { l.fatal = errors.New(l.text(format, v)) }
