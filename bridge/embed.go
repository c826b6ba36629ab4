package bridge

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats-server/v2/server"
)

// embedded is a NATS server in this process, with no open port.
type embedded struct {
	server *server.Server
	lock   *flock.Flock
}

func embed(opts Options, logger *slog.Logger) (*embedded, error) {
	opts.Dir = cmp.Or(opts.Dir, "sdgate-data")
	if err := os.MkdirAll(opts.Dir, 0o700); err != nil {
		return nil, fmt.Errorf("data directory: %w", err)
	}
	lock := flock.New(filepath.Join(opts.Dir, "lock"))
	if locked, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("data directory: %w", err)
	} else if !locked {
		return nil, fmt.Errorf("data directory %s is in use by another sdgate; stop that one or set SDGATE_DATA_DIR", opts.Dir)
	}

	srv, err := server.NewServer(&server.Options{
		ServerName: "sdgate",
		DontListen: true,
		NoSigs:     true,
		JetStream:  true,
		StoreDir:   opts.Dir,
		SyncAlways: true,
		MaxPayload: cmp.Or(max(opts.MaxPayload, 0), 8<<20),
		// Readers share one connection, and a slow one must not have it closed.
		MaxPending: 1 << 30,
	})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("embedded NATS: %w", err), lock.Unlock())
	}
	e := &embedded{srv, lock}
	log := &serverLog{Logger: logger.With("component", "nats")}
	srv.SetLogger(log, false, false)
	srv.Start() // returns once the store is recovered
	if log.fatal != nil || !srv.ReadyForConnections(time.Minute) {
		e.stop()
		return nil, fmt.Errorf("embedded NATS in %s: %w", opts.Dir, cmp.Or(log.fatal, errors.New("it did not start")))
	}
	return e, nil
}

func (e *embedded) stop() {
	e.server.Shutdown()
	e.server.WaitForShutdown()
	_ = e.lock.Unlock() // it ends with the process in any case
}

// serverLog passes the embedded server's log on to ours.
type serverLog struct {
	*slog.Logger
	fatal error
}

func (l *serverLog) Tracef(string, ...any)           {}
func (l *serverLog) Debugf(string, ...any)           {}
func (l *serverLog) Noticef(format string, v ...any) { l.Debug(fmt.Sprintf(format, v...)) }
func (l *serverLog) Warnf(format string, v ...any)   { l.Warn(fmt.Sprintf(format, v...)) }
func (l *serverLog) Errorf(format string, v ...any)  { l.Error(fmt.Sprintf(format, v...)) }
func (l *serverLog) Fatalf(format string, v ...any)  { l.fatal = fmt.Errorf(format, v...) }
