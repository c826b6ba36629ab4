// Package state stores what the workers must remember: cursors, checkpoints, parked and
// failing fragments, leases, and the last good configuration. It all lives in one
// JetStream key-value bucket, which is always read from its leader.
package state

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/subject"
)

const (
	bucket   = "sdgate-state"
	subjects = "$KV." + bucket + "."
)

// ErrTakenOver means that another worker now owns a cursor or checkpoint.
var ErrTakenOver = errors.New("another replica has taken over")

// Store is the bucket. It is safe for concurrent use.
type Store struct {
	conn    *bridge.Conn
	handles atomic.Pointer[handles]
}

// handles belong to one client of the connection.
type handles struct {
	js     jetstream.JetStream
	stream jetstream.Stream
	kv     jetstream.KeyValue
}

// Open opens the bucket, and creates it if it is missing.
func Open(ctx context.Context, conn *bridge.Conn) (*Store, error) {
	s := &Store{conn: conn}
	if _, _, err := s.locate(ctx, path{bucket}); err != nil {
		return nil, err
	}
	return s, nil
}

// locate returns the key of a path, and the bucket as the connection's present client has it.
func (s *Store) locate(ctx context.Context, p path) (key string, h *handles, err error) {
	key, err = subject.Key(p...)
	h, js := s.handles.Load(), s.conn.JetStream()
	if err != nil || h != nil && h.js == js {
		return key, h, err
	}
	h = &handles{js: js}
	h.stream, err = ensureBucket(ctx, s.conn)
	if err != nil {
		return "", nil, err
	}
	h.kv, err = js.KeyValue(ctx, bucket)
	if err != nil {
		return "", nil, fmt.Errorf("open bucket %s: %w", bucket, s.conn.Explain(err))
	}
	s.handles.Store(h)
	return key, h, nil
}

// ensureBucket makes the bucket as a stream, because CreateKeyValue would turn on direct
// gets, which a replica that is behind may answer.
func ensureBucket(ctx context.Context, conn *bridge.Conn) (jetstream.Stream, error) {
	return conn.Stream(ctx, jetstream.StreamConfig{
		Name:        "KV_" + bucket,
		Description: "sdgate's cursors, checkpoints and leases",
		Subjects:    []string{subjects + ">"},
		Discard:     jetstream.DiscardNew,
		AllowRollup: true,
	})
}

// path is the kind of a record, followed by the names that it is stored under.
type path []string

// version is embedded in every record. It is zero in one that is not stored.
type version struct {
	revision uint64
}

func (v *version) stored() *uint64 { return &v.revision }

type record interface {
	stored() *uint64
}

// get leaves r as it is if the key is missing.
func (s *Store) get(ctx context.Context, p path, r record) error {
	key, h, err := s.locate(ctx, p)
	if err != nil {
		return err
	}
	entry, err := h.kv.Get(ctx, key)
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return nil
	} else if err != nil {
		return fmt.Errorf("read %s: %w", key, s.conn.Explain(err))
	}
	return decode(key, entry.Value(), entry.Revision(), r)
}

func decode(key string, value []byte, revision uint64, r record) error {
	if err := json.Unmarshal(value, r); err != nil {
		return fmt.Errorf("read %s: %w", key, err)
	}
	*r.stored() = revision
	return nil
}

// update stores r if the key is as it was when r was read, and otherwise returns bridge.ErrConflict.
func (s *Store) update(ctx context.Context, p path, r record) error {
	return s.write(ctx, p, r, func(kv jetstream.KeyValue, key string, value []byte) (uint64, error) {
		if *r.stored() == 0 {
			return kv.Create(ctx, key, value) // also over the marker of a key deleted by hand
		}
		return kv.Update(ctx, key, value, *r.stored())
	})
}

// put stores r whatever the key holds.
func (s *Store) put(ctx context.Context, p path, r record) error {
	return s.write(ctx, p, r, func(kv jetstream.KeyValue, key string, value []byte) (uint64, error) { return kv.Put(ctx, key, value) })
}

func (s *Store) write(ctx context.Context, p path, r record, publish func(kv jetstream.KeyValue, key string, value []byte) (uint64, error)) error {
	key, h, err := s.locate(ctx, p)
	if err != nil {
		return err
	}
	value, err := json.Marshal(r)
	if err != nil {
		return err
	} else if string(value) == "null" {
		return fmt.Errorf("store %s: the record is nil", key)
	}
	revision, err := publish(h.kv, key, value)
	if err != nil {
		return fmt.Errorf("store %s: %w", key, s.conn.Explain(err))
	}
	*r.stored() = revision
	return nil
}

// remove deletes r's revision of a key, and leaves a later one. It leaves no marker.
func (s *Store) remove(ctx context.Context, p path, r record) error {
	key, h, err := s.locate(ctx, p)
	if err != nil || *r.stored() == 0 {
		return err
	}
	err = h.stream.Purge(ctx, jetstream.WithPurgeSubject(subjects+key), jetstream.WithPurgeSequence(*r.stored()+1))
	if err != nil {
		return fmt.Errorf("delete %s: %w", key, s.conn.Explain(err))
	}
	return nil
}

// list reads every record below a key, oldest first.
func list[T any, R interface {
	*T
	record
}](ctx context.Context, s *Store, p path) ([]R, error) {
	parent, h, err := s.locate(ctx, p)
	if err != nil {
		return nil, err
	}
	var records []R
	err = s.each(ctx, h, parent+".>", func(key string, msg *jetstream.RawStreamMsg) error {
		r := R(new(T))
		records = append(records, r)
		return decode(key, msg.Data, msg.Sequence, r)
	})
	if err != nil {
		return nil, err
	}
	return records, nil
}

// errEnough ends each, with no error.
var errEnough = errors.New("enough")

// each reads the records whose keys match a pattern, oldest first.
func (s *Store) each(ctx context.Context, h *handles, pattern string, take func(key string, msg *jetstream.RawStreamMsg) error) error {
	for next := uint64(1); ; {
		msg, err := h.stream.GetMsg(ctx, next, jetstream.WithGetMsgSubject(subjects+pattern))
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return nil
		} else if err != nil {
			return fmt.Errorf("list %s: %w", pattern, s.conn.Explain(err))
		}
		next = msg.Sequence + 1
		if len(msg.Data) == 0 {
			continue // deleted by hand
		}
		if err := take(strings.TrimPrefix(msg.Subject, subjects), msg); errors.Is(err, errEnough) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// Definitions is the last good configuration, as package config encodes it.
type Definitions struct {
	version
	Entries json.RawMessage `json:"entries"`
}

// Definitions returns the stored configuration, which is empty if there is none.
func (s *Store) Definitions(ctx context.Context) (*Definitions, error) {
	d := &Definitions{}
	return d, s.get(ctx, path{"definitions"}, d)
}

// SaveDefinitions replaces the stored configuration.
func (s *Store) SaveDefinitions(ctx context.Context, d *Definitions) error {
	return s.put(ctx, path{"definitions"}, d)
}
