package admin

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/sdgate/sdgate/internal/config"
	"github.com/sdgate/sdgate/internal/gateway"
)

// Reply is the answer to an action.
type Reply struct {
	Message string `json:"message,omitempty"`
	Error   string `json:"error,omitempty"`
}

var errBadRequest = errors.New("bad request")

func addActions(mux *http.ServeMux, op *gateway.Operator, env config.Env) {
	// done is the message of success, with a place for the name.
	action := func(route string, do func(ctx context.Context, name string, query url.Values) (done string, err error)) {
		mux.HandleFunc(route, authorize(env, func(w http.ResponseWriter, r *http.Request) {
			name := r.PathValue("name")
			done, err := do(r.Context(), name, r.URL.Query())
			if err != nil {
				writeError(w, err)
				return
			}
			writeJSON(w, http.StatusOK, Reply{Message: fmt.Sprintf(done, name)})
		}))
	}

	action("POST /api/v1/subscribers/{name}/retry", func(ctx context.Context, name string, q url.Values) (string, error) {
		return "trying %s again now", op.Retry(ctx, name, q.Get("collection"))
	})
	action("POST /api/v1/subscribers/{name}/replay", func(ctx context.Context, name string, q url.Values) (string, error) {
		since, err := parseSince(q.Get("since"), time.Now())
		if err != nil {
			return "", err
		}
		return "sending %s its changes again", op.Replay(ctx, name, q.Get("collection"), since)
	})
	action("POST /api/v1/subscribers/{name}/give-up", func(ctx context.Context, name string, q url.Values) (string, error) {
		return "given up; %s lacks the resource until it changes again", op.GiveUpParked(ctx, name, q.Get("collection"), q.Get("resource"))
	})
	action("DELETE /api/v1/subscribers/{name}", func(ctx context.Context, name string, _ url.Values) (string, error) {
		return "removed what was stored for %s", op.RemoveSubscriber(ctx, name)
	})

	action("POST /api/v1/collections/{name}/resync", func(ctx context.Context, name string, q url.Values) (string, error) {
		comparing, err := op.Resync(ctx, name, q.Get("confirm") == "true")
		if comparing {
			return "comparing %s with a new snapshot; the status shows how it goes", err
		}
		return "%s is taken to be complete", err
	})
	action("POST /api/v1/collections/{name}/retry", func(ctx context.Context, name string, _ url.Values) (string, error) {
		return "polling %s again now", op.Poll(ctx, name)
	})
	action("POST /api/v1/collections/{name}/give-up", func(ctx context.Context, name string, q url.Values) (string, error) {
		return "given up; %s lacks this change until the source lists the resource again", op.GiveUpFailing(ctx, name, q.Get("resource"))
	})
	action("DELETE /api/v1/collections/{name}", func(ctx context.Context, name string, _ url.Values) (string, error) {
		return "removed the log of %s, and all that referred to it", op.RemoveCollection(ctx, name)
	})

	mux.HandleFunc("POST /api/v1/subscribers/{name}/verify", authorize(env, verifyHandler(op)))
}

func writeError(w http.ResponseWriter, err error) {
	status := http.StatusServiceUnavailable
	switch {
	case errors.Is(err, errBadRequest):
		status = http.StatusBadRequest
	case errors.Is(err, gateway.ErrUnknown):
		status = http.StatusNotFound
	case errors.Is(err, gateway.ErrRefused):
		status = http.StatusConflict
	}
	writeJSON(w, status, Reply{Error: err.Error()})
}
