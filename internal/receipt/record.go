package receipt

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/fragment"
	"github.com/sdgate/sdgate/internal/subject"
)

// Record is one collection's receipts. It is safe for concurrent use.
type Record struct {
	conn   *bridge.Conn
	stream jetstream.Stream
	prefix string // of its subjects
}

// resumedKey is in the stream's metadata, and has the end of the last time in which nothing was recorded.
const (
	resumedKey = "sdgate.resumed"
	suspended  = "not yet"
)

func namesOf(collection string) (stream, prefix string, err error) {
	token, err := subject.Token(collection)
	return "sdgate-sent-" + token, "sdgate.sent." + token + ".", err
}

// Open opens a record that keeps each receipt for so long, and creates it if it is missing.
func Open(ctx context.Context, conn *bridge.Conn, collection string, keep time.Duration) (*Record, error) {
	name, prefix, err := namesOf(collection)
	if err != nil {
		return nil, err
	}
	keep = max(keep, time.Second)
	stream, err := conn.Stream(ctx, jetstream.StreamConfig{
		Name: name, Description: "The deliveries of " + collection, Subjects: []string{prefix + "*"},
		Discard: jetstream.DiscardNew, MaxMsgsPerSubject: -1, MaxAge: keep,
	})
	if err != nil {
		return nil, err
	}
	if cfg := stream.CachedInfo().Config; cfg.MaxAge != keep || cfg.Metadata[resumedKey] == suspended {
		cfg.MaxAge = keep
		if cfg.Metadata[resumedKey] == suspended {
			cfg.Metadata[resumedKey] = time.Now().UTC().Format(time.RFC3339Nano)
		}
		stream, err = conn.JetStream().UpdateStream(ctx, cfg)
	}
	return &Record{conn, stream, prefix}, conn.Explain(err)
}

// Find opens a record as it is. It returns nil if the collection has none.
func Find(ctx context.Context, conn *bridge.Conn, collection string) (*Record, error) {
	name, prefix, err := namesOf(collection)
	if err != nil {
		return nil, err
	}
	stream, err := conn.JetStream().Stream(ctx, name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, conn.Explain(err)
	}
	return &Record{conn, stream, prefix}, nil
}

// Suspend notes in a collection's record, if it has one, that deliveries go unrecorded until it is next opened.
func Suspend(ctx context.Context, conn *bridge.Conn, collection string) error {
	r, err := Find(ctx, conn, collection)
	if r == nil {
		return err
	}
	cfg := r.stream.CachedInfo().Config
	if cfg.Metadata[resumedKey] != suspended {
		cfg.Metadata[resumedKey] = suspended
		_, err = conn.JetStream().UpdateStream(ctx, cfg)
	}
	return conn.Explain(err)
}

// Remove deletes a collection's record, if it has one.
func Remove(ctx context.Context, conn *bridge.Conn, collection string) error {
	r, err := Find(ctx, conn, collection)
	if r == nil {
		return err
	}
	return conn.Explain(conn.JetStream().DeleteStream(ctx, r.stream.CachedInfo().Config.Name))
}

// Since returns the time from which on the record has all receipts.
func (r *Record) Since() time.Time {
	info, now := r.stream.CachedInfo(), time.Now()
	if info.Config.Metadata[resumedKey] == suspended {
		return now
	}
	resumed, _ := time.Parse(time.RFC3339Nano, info.Config.Metadata[resumedKey]) // most have had no gap
	starts := []time.Time{info.Created, resumed, now.Add(-info.Config.MaxAge)}
	if info.State.FirstSeq > 1 {
		starts = append(starts, cmp.Or(info.State.FirstTime, now)) // it may have been kept for less before
	}
	return slices.MaxFunc(starts, time.Time.Compare)
}

// Add returns once a receipt is on disk.
func (r *Record) Add(ctx context.Context, receipt Receipt) error {
	data, _ := json.Marshal(receipt) // its times are our own, so it cannot fail
	return r.put(ctx, Copy{receipt.block(), data})
}

func (r *Record) put(ctx context.Context, c Copy) error {
	if _, err := r.conn.JetStream().Publish(ctx, r.prefix+c.Block, c.Data); err != nil {
		return fmt.Errorf("record a delivery: %w", r.conn.Explain(err))
	}
	return nil
}

// Of returns the events of each of some states, in no order. A write that timed out may have been repeated.
func (r *Record) Of(ctx context.Context, states []*fragment.Fragment) ([][]Event, error) {
	events, within := make([][]Event, len(states)), map[string][]int{}
	for i, f := range states {
		for _, block := range blocksAround(f.Position.Sequence) {
			within[block] = append(within[block], i)
		}
	}
	for block, candidates := range within {
		err := r.read(ctx, block, func(receipt Receipt) {
			for _, i := range candidates {
				if receipt.Concerns(states[i]) {
					events[i] = append(events[i], receipt.Event)
				}
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return events, nil
}

// Pruned returns who accepted a deletion of a resource that the log did not know.
func (r *Record) Pruned(ctx context.Context, id fragment.Identifier) (events []Event, err error) {
	err = r.read(ctx, prunedBlock, func(receipt Receipt) {
		if receipt.Prunes(id) {
			events = append(events, receipt.Event)
		}
	})
	return events, err
}

func (r *Record) read(ctx context.Context, block string, take func(Receipt)) error {
	for next := uint64(1); ; {
		msg, err := r.stream.GetMsg(ctx, next, jetstream.WithGetMsgSubject(r.prefix+block))
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return nil
		}
		var receipt Receipt
		if err == nil {
			err = json.Unmarshal(msg.Data, &receipt)
		}
		if err != nil {
			return fmt.Errorf("read the record of deliveries: %w", r.conn.Explain(err))
		}
		take(receipt)
		next = msg.Sequence + 1
	}
}
