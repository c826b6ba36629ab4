package receiver

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/worker"
	"github.com/sdgate/sdgate/state"
)

const (
	// queueTimeout is how long a push may wait for its turn at the log.
	queueTimeout = 15 * time.Second
	// refreshEvery is how often an idle inbox reads what other replicas have appended.
	refreshEvery = 2 * time.Second
)

var errStopped = errors.New("the collection has stopped taking pushes")

// inbox appends to one collection's log. Pushes that arrive while one append is being
// synced all go into the next.
type inbox struct {
	conn         *bridge.Conn
	store        *state.Store
	collection   string
	logger       *slog.Logger
	pushes       chan *push
	replacements chan *replacement
	replacing    *semaphore.Weighted
	stop         func()
	stopped      <-chan struct{}

	// These belong to its goroutine. The writer is nil until the log has been opened.
	log       *bridge.Log
	writer    *bridge.Writer
	behind    bool // the writer must catch up before it appends
	lost      bool // the last writer's log was lost, and the cursor has yet to say so
	turns     *turns
	marked    time.Time
	unchanged <-chan struct{} // the log's, from before then

	status worker.Shared[Status]
}

// push is the fragments of one request.
type push struct {
	fragments []*bridge.Fragment
	abandoned func() error
	done      chan *refusal
}

func (r *Receiver) openInbox(collection string) *inbox {
	ctx, stop := context.WithCancel(context.Background())
	in := &inbox{
		conn: r.conn, store: r.store, collection: collection, logger: r.logger.With("collection", collection),
		pushes: make(chan *push), replacements: make(chan *replacement), replacing: semaphore.NewWeighted(1), stop: stop, stopped: ctx.Done(),
	}
	r.running.Go(func() { in.run(ctx) })
	return in
}

// deliver returns nil once the fragments are on disk.
func (in *inbox) deliver(ctx context.Context, fragments []*bridge.Fragment) *refusal {
	ctx, cancel := context.WithTimeout(ctx, queueTimeout)
	defer cancel()
	p := &push{fragments, ctx.Err, make(chan *refusal, 1)}
	select {
	case in.pushes <- p:
		// Answering sooner would let the sender go on, and its next state could be overtaken by this.
		return <-p.done
	case <-ctx.Done():
		return unavailable(ctx.Err())
	case <-in.stopped:
		return unavailable(errStopped)
	}
}

func (in *inbox) run(ctx context.Context) {
	in.turns = newTurns(in.conn, in.collection)
	defer in.turns.close()
	defer worker.CountIdler()()
	refresh := time.Tick(refreshEvery)
	for in.refresh(ctx); ; {
		select {
		case <-ctx.Done():
			return
		case <-refresh:
			if in.isStale() {
				in.refresh(ctx)
			}
		case first := <-in.pushes:
			in.turns.wait(ctx)
			in.storeAll(ctx, first)
		case p := <-in.replacements:
			p.done <- in.replace(ctx, p)
		}
	}
}

// gather adds the pushes that are waiting.
func (in *inbox) gather(pushes []*push) []*push {
	for {
		select {
		case p := <-in.pushes:
			pushes = append(pushes, p)
		default:
			return pushes
		}
	}
}

// storeAll appends pushes together, and tries again for as long as another replica gets in first.
func (in *inbox) storeAll(ctx context.Context, pushes ...*push) {
	err := bridge.ErrConflict
	for conflicts := 0; errors.Is(err, bridge.ErrConflict) && len(pushes) > 0; conflicts++ {
		in.turns.ask(conflicts)
		err = in.catchUp(ctx)
		pushes = in.gather(pushes)
		if err == nil {
			pushes = slices.DeleteFunc(pushes, in.refuseInvalid)
			err = in.append(ctx, pushes)
		}
	}
	for _, p := range pushes {
		if err != nil {
			p.done <- unavailable(err)
		} else {
			p.done <- nil
		}
	}
}

// refuseInvalid answers a push that may not be stored, and reports whether it did.
func (in *inbox) refuseInvalid(p *push) bool {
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

func (in *inbox) append(ctx context.Context, pushes []*push) error {
	var all []*bridge.Fragment
	for _, p := range pushes {
		all = append(all, p.fragments...)
	}
	logged, err := in.writer.Append(ctx, changesOf(all, in.log.ID(), in.writer.Holds))
	if logged == 0 && err == nil && len(all) > 0 {
		err = in.writer.Settle(ctx)
	}
	in.behind = err != nil
	in.showLog(logged)
	return err
}
