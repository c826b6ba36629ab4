package bridge

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/sdgate/sdgate/internal/subject"
)

// ErrLost means that a position is not part of the log, because the log's stream was
// made again or rolled back to an earlier state. A Reader also returns it, once, if the log
// turns out to be damaged while it is read.
var ErrLost = errors.New("the log was recreated or rolled back")

// Log is the log of one collection. It is safe for concurrent use.
//
// The first call that reads or writes it waits until its index is in memory. That takes a scan
// of the stream unless Options.Dir has a copy, and a migration if the stream is in format 1.
type Log struct {
	*lifetime // ends with the connection, or with ErrLost

	conn   *Conn
	logger *slog.Logger
	name   string
	id     string

	// The subjects end with the log's identity, so that whoever knew an earlier log of this name
	// cannot write to this one.
	streamName, token              string
	changesSubject, controlSubject string
	handle                         atomic.Pointer[jetstream.Stream] // renewed by info, since the client may be replaced

	follower follower
	sweeper  sweeper
	cache    *cache

	// uncertain is set from a write whose result is unknown until the next that succeeds.
	uncertain atomic.Bool

	mu      sync.RWMutex // guards these, and all of any index
	index   *index       // nil until it is built, and while it is rebuilt
	epoch   uint64       // of the connection, when the index was last checked
	failure error        // of that check
	changed chan struct{}
}

const streamPrefix = "sdgate-log-"

func subjectsOf(token, id string) []string {
	return []string{"sdgate.changes." + token + "." + id, "sdgate.control." + token + "." + id}
}

// logOf returns the identity in a subject of either format.
func logOf(subject string) string {
	for range 3 {
		_, subject, _ = strings.Cut(subject, ".")
	}
	id, _, _ := strings.Cut(subject, ".")
	return id
}

func identityOf(info *jetstream.StreamInfo) string {
	first, _, _ := strings.Cut(strings.Join(info.Config.Subjects, " "), " ")
	return logOf(first)
}

func (c *Conn) logConfig(collection, token, id string) jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name:               streamPrefix + token,
		Description:        "The changes to " + collection,
		Subjects:           subjectsOf(token, id),
		Discard:            jetstream.DiscardNew,
		MaxBytes:           c.opts.MaxBytes,
		AllowAtomicPublish: true,
	}
}

// Log opens a collection's log, and creates it if it is missing. Here and in package state, a name
// should have only ASCII letters, digits, and . _ -. An equals sign stands for a full stop.
func (c *Conn) Log(ctx context.Context, collection string) (*Log, error) {
	token, err := subject.Token(collection)
	if err != nil {
		return nil, err
	}
	stream, err := c.stream(ctx, c.logConfig(collection, token, strings.ToLower(rand.Text()[:16])))
	if err != nil {
		return nil, err
	}
	if l := c.openLog(identityOf(stream.CachedInfo())); l != nil {
		return l, nil
	}
	stream, err = c.adopt(ctx, stream, token)
	if err != nil {
		return nil, fmt.Errorf("open log %s: %w", collection, c.Explain(err))
	}

	id := identityOf(stream.CachedInfo())
	subjects := subjectsOf(token, id)
	l := &Log{
		conn: c, logger: c.opts.Logger.With("collection", collection), name: collection, id: id,
		streamName: streamPrefix + token, token: token, changesSubject: subjects[0], controlSubject: subjects[1],
		cache: &cache{}, changed: make(chan struct{}), follower: follower{wake: make(chan struct{}, 1), next: newCheck()},
	}
	l.handle.Store(&stream)
	return c.register(l), nil
}

// adopt gives a stream the identity of the messages in it. NATS forgets a stream whose metadata is
// damaged, and leaves its messages to the next that has its name.
func (c *Conn) adopt(ctx context.Context, stream jetstream.Stream, token string) (jetstream.Stream, error) {
	info := stream.CachedInfo()
	if info.State.Msgs == 0 || !info.State.LastTime.Before(info.Created) {
		return stream, nil
	}
	// Two updates at once would have the server subscribe twice.
	c.adopting.Lock()
	defer c.adopting.Unlock()
	info, err := stream.Info(ctx)
	if err != nil {
		return nil, err
	}
	first, err := stream.GetMsg(ctx, info.State.FirstSeq, jetstream.WithGetMsgSubject("sdgate.>"))
	if errors.Is(err, jetstream.ErrMsgNotFound) || err == nil && logOf(first.Subject) == identityOf(info) {
		return stream, nil
	} else if err != nil {
		return nil, err
	}
	cfg := info.Config
	cfg.Subjects, cfg.Metadata[migratingKey] = subjectsOf(token, logOf(first.Subject)), "true"
	c.opts.Logger.Warn("NATS had lost a stream's metadata, and its messages are taken up again", "stream", cfg.Name)
	return c.JetStream().UpdateStream(ctx, cfg)
}

// RemoveLog deletes a collection's log for good, and reports whether there was one.
func (c *Conn) RemoveLog(ctx context.Context, collection string) (found bool, err error) {
	token, err := subject.Token(collection)
	if err != nil {
		return false, err
	}
	err = c.JetStream().DeleteStream(ctx, streamPrefix+token)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return false, nil
	} else if err != nil {
		return false, c.Explain(err)
	}
	for _, l := range c.openLogs() {
		if l.token == token {
			l.cancel(ErrLost)
		}
	}
	_ = os.Remove(c.indexPath(streamPrefix + token)) // there may be none
	return true, nil
}

// ID returns the log's identity, which no other log has.
func (l *Log) ID() string { return l.id }

func (l *Log) stream() jetstream.Stream { return *l.handle.Load() }

// info asks the leader about the stream.
func (l *Log) info(ctx context.Context) (*jetstream.StreamInfo, error) {
	stream, err := l.conn.JetStream().Stream(ctx, l.streamName)
	if errors.Is(err, jetstream.ErrStreamNotFound) && l.conn.embedded.failure() == nil {
		return nil, ErrLost
	} else if err != nil {
		return nil, l.conn.Explain(err)
	}
	info := stream.CachedInfo()
	switch {
	case identityOf(info) != l.id:
		return nil, ErrLost
	case info.Cluster != nil && info.Cluster.Leader == "" && info.Config.Replicas > 1:
		return nil, fmt.Errorf("stream %s has no leader", l.streamName)
	}
	l.handle.Store(&stream)
	return info, checkFormat(info)
}

// get asks the leader for a message, and returns nil if there is none.
func (l *Log) get(ctx context.Context, sequence uint64, opts ...jetstream.GetMsgOpt) (*message, error) {
	return l.decodeAnswer(l.stream().GetMsg(ctx, sequence, opts...))
}

func (l *Log) atOrAfter(ctx context.Context, sequence uint64) (*message, error) {
	return l.get(ctx, sequence, jetstream.WithGetMsgSubject(">"))
}

func (l *Log) decodeAnswer(raw *jetstream.RawStreamMsg, err error) (*message, error) {
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, l.conn.Explain(err)
	}
	return l.decode(raw.Subject, raw.Header, raw.Data, raw.Sequence)
}

// locked returns what look finds in an index.
func locked[T any](l *Log, look func() T) T {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return look()
}

// isCurrent reports whether an index may be used without asking the leader. A server that has
// restarted may have been rolled back.
func (l *Log) isCurrent(x *index) bool {
	epoch := l.conn.epoch()
	l.mu.RLock()
	defer l.mu.RUnlock()
	return x != nil && x == l.index && l.failure == nil && l.epoch == epoch
}

// apply adds messages to an index, but for those that it has.
func (l *Log) apply(x *index, messages []*message, withBodies bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(messages) > 0 && messages[0].sequence <= x.End.Sequence {
		messages = messages[1:]
	}
	for _, m := range messages {
		x.apply(m)
	}
	if x == l.index && len(messages) > 0 {
		if withBodies {
			l.cache.addToTail(messages)
		}
		l.broadcast()
	}
}

// broadcast needs the lock.
func (l *Log) broadcast() {
	close(l.changed)
	l.changed = make(chan struct{})
}

// Changed returns a channel that is closed when the log next grows, or fails to be read. Get the
// channel first, and then look at the log.
func (l *Log) Changed() <-chan struct{} { return locked(l, func() chan struct{} { return l.changed }) }
