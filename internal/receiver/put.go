package receiver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/export"
	"github.com/sdgate/sdgate/state"
)

// maxConflicts is how often a replacement starts over because another replica has written.
const maxConflicts = 10

// replacement is an export that is to become the whole collection.
type replacement struct {
	document  *export.Document
	confirmed bool

	result state.Resync // summed over its tries
	done   chan *refusal
}

// difference is the answer to a PUT.
type difference struct {
	Resources int      `json:"resources"`
	Added     int      `json:"added"`
	Changed   int      `json:"changed"`
	Deleted   int      `json:"deleted"`
	LeftOut   int      `json:"leftOut"`
	Notes     []string `json:"notes,omitempty"`
}

// put replaces the collection with the body, and answers once the difference is on disk.
func (r *Receiver) put(w http.ResponseWriter, req *http.Request, in *inbox, settings export.Settings) *refusal {
	confirmed, refused := checkPut(req, settings)
	if refused != nil {
		return refused
	}
	control := http.NewResponseController(w)
	_ = control.SetWriteDeadline(time.Time{}) // a large one takes minutes
	file, content, err := settings.Spool(watchedBody{req.Body, control})
	if err != nil {
		return refuseExport(fmt.Errorf("the body is incomplete: %w", err))
	}
	defer func() { _ = file.Close() }()
	_ = control.SetReadDeadline(time.Time{})

	// One at a time bounds the memory, and keeps them in the order in which they were complete.
	if err := in.replacing.Acquire(req.Context(), 1); err != nil {
		return unavailable(err)
	}
	defer in.replacing.Release(1)
	e := export.Export{Content: content, Type: req.Header.Get("Content-Type"), Address: addressOf(req)}
	document, err := settings.Split(req.Context(), e, int(r.conn.JetStream().Conn().MaxPayload()))
	if err != nil {
		return refuseExport(fmt.Errorf("the export changes nothing, since it cannot be read: %w", err))
	}
	defer document.Close()

	p := &replacement{document: document, confirmed: confirmed, done: make(chan *refusal, 1)}
	select {
	case in.replacements <- p:
	case <-req.Context().Done():
		return unavailable(req.Context().Err())
	case <-in.stopped:
		return unavailable(errStopped)
	}
	if refused := <-p.done; refused != nil {
		return refused
	}
	x := p.result
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(difference{x.Resources, x.Added, x.Changed - x.Added, x.Deleted, x.LeftOut, x.Notes}) // the sender has left
	return nil
}

func checkPut(req *http.Request, settings export.Settings) (confirmed bool, refused *refusal) {
	query := req.URL.Query()
	confirmed, err := strconv.ParseBool(cmp.Or(query.Get("confirm"), "false"))
	switch encoding := strings.ToLower(req.Header.Get("Content-Encoding")); {
	case err != nil:
		return false, &refusal{status: http.StatusBadRequest, cause: errors.New("confirm must be true or false")}
	case query.Has("resource") || req.Header.Get("Content-Range") != "":
		return false, &refusal{status: http.StatusBadRequest, cause: errors.New("a PUT replaces the whole collection; POST a part of it")}
	case encoding != "" && encoding != "identity" && encoding != "gzip" && encoding != "x-gzip":
		return false, refuseEncoding(encoding)
	}
	if err := settings.CheckSize(req.ContentLength); err != nil {
		return false, refuseExport(err)
	}
	return confirmed, nil
}

func refuseExport(cause error) *refusal {
	switch _, ofDisk := errors.AsType[*fs.PathError](cause); {
	case errors.Is(cause, os.ErrDeadlineExceeded):
		return &refusal{status: http.StatusRequestTimeout, cause: fmt.Errorf("the body was silent for %s", maxSilence)}
	case errors.Is(cause, export.ErrTooLarge):
		return &refusal{status: http.StatusRequestEntityTooLarge, cause: cause}
	case ofDisk || errors.Is(cause, context.Canceled):
		return unavailable(cause)
	}
	return &refusal{status: http.StatusBadRequest, cause: cause}
}

// watchedBody may take any time, as long as it is never silent for long.
type watchedBody struct {
	io.Reader
	control *http.ResponseController
}

func (b watchedBody) Read(p []byte) (int, error) {
	_ = b.control.SetReadDeadline(time.Now().Add(maxSilence))
	return b.Reader.Read(p)
}

// replace goes on to the end even if the sender has left, since half an export is of use to no one.
func (in *inbox) replace(ctx context.Context, p *replacement) *refusal {
	err := bridge.ErrConflict
	for conflicts := 0; errors.Is(err, bridge.ErrConflict) && conflicts < maxConflicts; conflicts++ {
		in.turns.ask(conflicts)
		in.behind = true
		err = in.catchUp(ctx)
		if err == nil {
			err = in.apply(ctx, p)
		}
	}
	in.behind = true
	switch {
	case err != nil:
		return unavailable(err)
	case p.result.Stopped != "":
		return &refusal{status: http.StatusConflict, cause: errors.New(p.result.Stopped)}
	}
	in.logger.Info("applied an export", "resources", p.result.Resources, "added", p.result.Added, "changed", p.result.Changed-p.result.Added, "deleted", p.result.Deleted)
	return nil
}

func (in *inbox) apply(ctx context.Context, p *replacement) error {
	cursor, err := in.store.Cursor(ctx, in.collection)
	if err != nil {
		return err
	}
	result, err := p.document.Apply(ctx, in.log, in.writer, export.Options{
		Confirmed: p.confirmed, Advice: "if that is right, send it with ?confirm=true", Last: cursor.Export,
		Logging: func(_, _, logged int) { in.showLog(logged) },
	})
	if result != nil {
		result.Added, result.Changed, result.Deleted = result.Added+p.result.Added, result.Changed+p.result.Changed, result.Deleted+p.result.Deleted
		p.result = *result
	}
	if err != nil || result.Stopped != "" {
		return err
	}
	if err := in.writer.Settle(ctx); err != nil {
		return err
	}
	if err := in.store.SaveResync(ctx, in.collection, result); err != nil {
		return err
	}
	in.status.Update(func(s *Status) { s.LastExport = result })
	return in.markWhole(ctx, p.document.EndsLine, result.Lacks == "", cursor.Damage)
}

// markWhole ends any warning of a loss that was known before an export which lacks nothing.
func (in *inbox) markWhole(ctx context.Context, endsLine, whole bool, known time.Time) error {
	for {
		c, err := in.store.Cursor(ctx, in.collection)
		if err != nil {
			return err
		}
		c.Export = state.Export{Hash: state.Received, EndsLine: endsLine}
		if whole && !c.Damage.After(known) {
			c.Incomplete = ""
		}
		in.status.Update(func(s *Status) { s.Warning = c.Incomplete })
		if err := in.store.SaveCursor(ctx, in.collection, c); !errors.Is(err, bridge.ErrConflict) {
			return err
		}
	}
}
