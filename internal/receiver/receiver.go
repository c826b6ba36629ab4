// Package receiver is the push endpoint: it takes fragments from senders into the log.
package receiver

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/config"
	"github.com/sdgate/sdgate/internal/sdshare"
	"github.com/sdgate/sdgate/state"
)

// Receiver handles POST and PUT /push/{collection}. It is safe for concurrent use.
type Receiver struct {
	env    config.Env
	conn   *bridge.Conn
	store  *state.Store
	logger *slog.Logger
	memory *semaphore.Weighted // bytes of the requests under way

	mu          sync.Mutex
	inboxes     map[string]*inbox
	collections map[string]config.Collection
	running     sync.WaitGroup
}

// New returns a receiver with no collection. Close it after use.
func New(env config.Env, conn *bridge.Conn, store *state.Store, logger *slog.Logger) *Receiver {
	return &Receiver{
		env: env, conn: conn, store: store, logger: logger,
		memory: semaphore.NewWeighted(2 * env.MaxPushBytes), inboxes: map[string]*inbox{},
	}
}

// Configure sets the collections that are received. Those that stay are not interrupted.
func (r *Receiver) Configure(collections map[string]config.Collection) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.collections = collections
	for name, c := range collections {
		if c.Receive != nil && r.inboxes[name] == nil {
			r.inboxes[name] = r.openInbox(name)
		}
	}
	for name, in := range r.inboxes {
		if collections[name].Receive == nil {
			in.stop()
			delete(r.inboxes, name)
		}
	}
}

// Close stops all appending.
func (r *Receiver) Close() {
	r.Configure(nil)
	r.running.Wait()
}

func (r *Receiver) inbox(collection string) (*inbox, config.Collection) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.inboxes[collection], r.collections[collection]
}

// ServeHTTP answers 200 only once every entry is on disk.
func (r *Receiver) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	in, c := r.inbox(req.PathValue("collection"))
	if in == nil {
		http.Error(w, fmt.Sprintf("no collection %.100q takes pushes here", req.PathValue("collection")), http.StatusNotFound)
		return
	}
	if !c.Receive.Allows(req) {
		in.count(&refusal{status: http.StatusUnauthorized, cause: errors.New("the token is missing or wrong")})
		config.Challenge(w)
		return
	}

	var refused *refusal
	if req.Method == http.MethodPut {
		refused = r.put(w, req, in, c.Exports(r.env.Limits().Export))
	} else {
		refused = r.post(w, req, in)
	}
	in.count(refused)
	if refused != nil {
		refused.write(w)
	}
}

func (r *Receiver) post(w http.ResponseWriter, req *http.Request, in *inbox) *refusal {
	body := r.newBody(w, req)
	defer body.release()
	fragments, refused := r.read(req, body)
	if refused != nil {
		return refused
	}
	return in.deliver(req.Context(), fragments)
}

// refusal is why a push is not stored.
type refusal struct {
	status   int
	entryID  string // of an entry that cannot be applied
	resource string
	cause    error
}

func unavailable(cause error) *refusal {
	if errors.Is(cause, context.DeadlineExceeded) || errors.Is(cause, context.Canceled) {
		cause = fmt.Errorf("the log could not be written in time: %w", cause)
	}
	return &refusal{status: http.StatusServiceUnavailable, cause: cause}
}

// reason is one line.
func (f *refusal) reason() string {
	return fmt.Sprintf("%.500s", strings.Join(strings.Fields(f.cause.Error()), " "))
}

func (f *refusal) write(w http.ResponseWriter) {
	if f.status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	if f.entryID == "" {
		http.Error(w, f.reason(), f.status)
	} else {
		sdshare.RefuseEntry(w, f.entryID, f.reason())
	}
}
