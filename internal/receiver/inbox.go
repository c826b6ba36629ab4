package receiver

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/sdgate/sdgate/bridge"
)

const (
	// patience is how long a push may wait for its turn at the log.
	patience = 15 * time.Second
	// tendEvery is how often an idle inbox reads what other replicas have appended.
	tendEvery = 2 * time.Second
)

// inbox appends to one collection's log. Pushes that arrive while one append is being
// synced all go into the next.
type inbox struct {
	*Receiver
	collection string
	logger     *slog.Logger
	parcels    chan *parcel
	stop       func()
	stopped    <-chan struct{}

	// These belong to its goroutine. The writer is nil until the log has been opened.
	log    *bridge.Log
	writer *bridge.Writer
	behind bool // the writer must catch up before it appends
	turns  *turns
	marked time.Time

	statusMu sync.Mutex
	status   Status
}

// parcel is the fragments of one push.
type parcel struct {
	fragments []*bridge.Fragment
	abandoned func() error
	done      chan *refusal
}

func (r *Receiver) openInbox(collection string) *inbox {
	ctx, stop := context.WithCancel(context.Background())
	in := &inbox{
		Receiver: r, collection: collection, logger: r.logger.With("collection", collection),
		parcels: make(chan *parcel), stop: stop, stopped: ctx.Done(),
	}
	r.running.Go(func() { in.run(ctx) })
	return in
}

// deliver returns nil once the fragments are on disk.
func (in *inbox) deliver(ctx context.Context, fragments []*bridge.Fragment) *refusal {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	p := &parcel{fragments, ctx.Err, make(chan *refusal, 1)}
	select {
	case in.parcels <- p:
		// Answering sooner would let the sender go on, and its next state could be overtaken by this.
		return <-p.done
	case <-ctx.Done():
		return unavailable(ctx.Err())
	case <-in.stopped:
		return unavailable(errors.New("the collection has stopped taking pushes"))
	}
}

func (in *inbox) run(ctx context.Context) {
	in.turns = takeTurns(in.conn, in.collection)
	defer in.turns.close()
	tend := time.NewTicker(tendEvery)
	defer tend.Stop()
	for in.tend(ctx); ; {
		select {
		case <-ctx.Done():
			return
		case <-tend.C:
			in.tend(ctx)
		case first := <-in.parcels:
			in.turns.wait(ctx)
			in.storeAll(ctx, first)
		}
	}
}

// gather adds the parcels that are waiting.
func (in *inbox) gather(parcels []*parcel) []*parcel {
	for {
		select {
		case p := <-in.parcels:
			parcels = append(parcels, p)
		default:
			return parcels
		}
	}
}

// storeAll appends parcels together, and tries again for as long as another replica gets in first.
func (in *inbox) storeAll(ctx context.Context, parcels ...*parcel) {
	err := bridge.ErrConflict
	for conflicts := 0; errors.Is(err, bridge.ErrConflict) && len(parcels) > 0; conflicts++ {
		in.turns.ask(conflicts)
		err = in.catchUp(ctx)
		if parcels = in.gather(parcels); err == nil {
			parcels = slices.DeleteFunc(parcels, in.refuseUnfit)
			err = in.append(ctx, parcels)
		}
	}
	for _, p := range parcels {
		if err != nil {
			p.done <- unavailable(err)
		} else {
			p.done <- nil
		}
	}
}

// refuseUnfit answers a parcel that may not be stored, and reports whether it did.
func (in *inbox) refuseUnfit(p *parcel) bool {
	if err := p.abandoned(); err != nil {
		p.done <- unavailable(err)
		return true
	}
	for _, f := range p.fragments {
		if err := in.log.Check(f); err != nil {
			p.done <- tooLarge(f.Identifiers, err)
			return true
		}
	}
	return false
}

func (in *inbox) append(ctx context.Context, parcels []*parcel) error {
	var all []*bridge.Fragment
	for _, p := range parcels {
		all = append(all, p.fragments...)
	}
	logged, err := in.writer.Append(ctx, news(all, in.log.ID(), in.writer.Holds))
	in.behind = err != nil
	in.update(func(s *Status) { s.Logged, s.Resources = s.Logged+logged, in.writer.Resources() })
	return err
}
