package bridge

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/sdgate/sdgate/internal/retry"
	"github.com/sdgate/sdgate/internal/subject"
)

// ErrLost means that a position is not part of the log, because the log's stream was
// made again or rolled back to an earlier state.
var ErrLost = errors.New("the log was recreated or rolled back")

// Log is the log of one collection. It is safe for concurrent use.
type Log struct {
	conn   *Conn
	stream jetstream.Stream
	name   string
	id     string

	// subjects starts every subject. It holds the log's identity, so that whoever
	// knew an earlier log of this name cannot write to this one.
	subjects string
}

const streamPrefix = "sdgate-log-"

// Log opens a collection's log, and creates it if it is missing.
func (c *Conn) Log(ctx context.Context, collection string) (*Log, error) {
	token, err := subject.Token(collection)
	if err != nil {
		return nil, err
	}
	prefix := "sdgate.log." + token + "."
	stream, err := c.Stream(ctx, jetstream.StreamConfig{
		Name:               streamPrefix + token,
		Description:        "The newest fragment of each resource in " + collection,
		Subjects:           []string{prefix + strings.ToLower(rand.Text()[:16]) + ".*"},
		AllowAtomicPublish: true,
	})
	if err != nil {
		return nil, err
	}
	subjects := strings.TrimSuffix(strings.Join(stream.CachedInfo().Config.Subjects, ""), "*")
	id := strings.TrimSuffix(strings.TrimPrefix(subjects, prefix), ".")
	return &Log{conn: c, stream: stream, name: collection, id: id, subjects: subjects}, nil
}

// ID returns the log's identity, which no other log has.
func (l *Log) ID() string { return l.id }

// lastSequence asks the leader where the log ends.
func (l *Log) lastSequence(ctx context.Context) (uint64, error) {
	info, err := l.stream.Info(ctx)
	switch {
	case errors.Is(err, jetstream.ErrStreamNotFound):
		return 0, ErrLost
	case err != nil:
		return 0, l.conn.Explain(err)
	case strings.Join(info.Config.Subjects, "") != l.subjects+"*":
		return 0, ErrLost
	case info.Cluster != nil && info.Cluster.Leader == "" && info.Config.Replicas > 1:
		return 0, fmt.Errorf("stream %s has no leader", info.Config.Name)
	}
	return info.State.LastSeq, nil
}

// End returns the position of the newest message.
func (l *Log) End(ctx context.Context) (Position, error) {
	last, err := l.lastSequence(ctx)
	if err != nil || last == 0 {
		return Position{Log: l.id}, err
	}
	m, err := l.atOrAfter(ctx, last)
	if m == nil {
		return Position{Log: l.id, Sequence: last, Logged: time.Now().UTC()}, err
	}
	return Position{Log: l.id, Sequence: last, Logged: m.Logged}, err
}

// Verify returns ErrLost unless reading on from p misses nothing that the log holds.
func (l *Log) Verify(ctx context.Context, p Position) error {
	if p.Log != "" && p.Log != l.id {
		return ErrLost
	}
	err := l.verify(ctx, p)
	if errors.Is(err, ErrLost) && l.stream.CachedInfo().Config.Replicas > 1 {
		// A deposed leader answers from its old state for a moment, so ask once more.
		err = retry.Sleep(ctx, 2*time.Second)
		if err == nil {
			err = l.verify(ctx, p)
		}
	}
	return err
}

// verify looks for a message up to p's sequence that was logged after p's time. One that
// has been replaced does no harm, since its replacement lies ahead.
func (l *Log) verify(ctx context.Context, p Position) error {
	last, err := l.lastSequence(ctx)
	if err != nil || p.Sequence == 0 {
		return err
	}
	if last < p.Sequence {
		return ErrLost
	}
	for low, high, probe := uint64(1), p.Sequence, p.Sequence; low <= high; probe = low + (high-low)/2 {
		m, err := l.atOrAfter(ctx, probe)
		switch {
		case err != nil:
			return err
		case m == nil || m.Sequence > p.Sequence:
			high = probe - 1
		case m.Logged.After(p.Logged):
			return ErrLost
		default:
			low = m.Sequence + 1
		}
	}
	return nil
}

// Get returns the newest fragment logged under a key, or nil if there is none.
func (l *Log) Get(ctx context.Context, key Key) (*Fragment, error) {
	m, err := l.message(l.stream.GetLastMsgForSubject(ctx, l.subjects+key.String()))
	if m == nil {
		return nil, err
	}
	return m.fragment, nil
}

// Loaded returns the position at which the collection's first load was complete.
// It is the zero Position until then.
func (l *Log) Loaded(ctx context.Context) (Position, error) {
	m, err := l.message(l.stream.GetLastMsgForSubject(ctx, l.subjects+loadedControl))
	if m == nil {
		return Position{}, err
	}
	return m.Position, nil
}

func (l *Log) atOrAfter(ctx context.Context, sequence uint64) (*message, error) {
	return l.message(l.stream.GetMsg(ctx, sequence, jetstream.WithGetMsgSubject(l.subjects+"*")))
}

// message decodes the answer to a get. It returns nil if there is no such message.
func (l *Log) message(raw *jetstream.RawStreamMsg, err error) (*message, error) {
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, l.conn.Explain(err)
	}
	m, err := l.decode(raw.Subject, raw.Header, raw.Data, raw.Sequence)
	if err != nil {
		return nil, err
	}
	return &m, nil
}

// RemoveLog deletes a collection's log for good, and reports whether there was one.
func (c *Conn) RemoveLog(ctx context.Context, collection string) (found bool, err error) {
	token, err := subject.Token(collection)
	if err != nil {
		return false, err
	}
	err = c.js.DeleteStream(ctx, streamPrefix+token)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return false, nil
	}
	return err == nil, c.Explain(err)
}
