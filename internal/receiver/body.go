package receiver

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"
)

// A request may take a minute, and a second more for each of these bytes that it sends.
const slowestRate = 64 << 10

var errNoRoom = errors.New("too many large pushes are under way")

// body is a request's body, decompressed, and charged to the memory that all requests share.
type body struct {
	reader  io.Reader
	refused *refusal // why reading has stopped, if that is no fault of the document

	limit, held int64
	room        *semaphore.Weighted
	control     *http.ResponseController
	began       time.Time
}

func (r *Receiver) meter(w http.ResponseWriter, req *http.Request) *body {
	b := &body{reader: req.Body, limit: r.env.MaxPushBytes, room: r.room, control: http.NewResponseController(w), began: time.Now()}
	switch encoding := strings.ToLower(req.Header.Get("Content-Encoding")); {
	case req.ContentLength > b.limit:
		b.refuseAsTooLarge()
	case encoding == "gzip" || encoding == "x-gzip":
		var err error
		if b.reader, err = gzip.NewReader(http.MaxBytesReader(w, req.Body, b.limit)); err != nil {
			b.refused = &refusal{status: http.StatusBadRequest, cause: fmt.Errorf("the body is not gzip: %w", err)}
		}
	case encoding != "" && encoding != "identity":
		b.refused = &refusal{status: http.StatusUnsupportedMediaType, cause: fmt.Errorf("Content-Encoding is %.40q, and only gzip is read", encoding)}
	}
	return b
}

func (b *body) refuseAsTooLarge() {
	cause := fmt.Errorf("the request is over the limit of %d bytes (SDGATE_MAX_PUSH_BYTES)", b.limit)
	b.refused = &refusal{status: http.StatusRequestEntityTooLarge, cause: cause}
}

func (b *body) Read(p []byte) (int, error) {
	if b.refused != nil {
		return 0, b.refused.cause
	}
	n, err := b.reader.Read(p)
	switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
	case tooLarge || b.held+int64(n) > b.limit:
		b.refuseAsTooLarge()
	case !b.room.TryAcquire(int64(n)):
		b.refused = unavailable(errNoRoom) // waiting while holding some could deadlock
	default:
		before := b.held / slowestRate
		if b.held += int64(n); b.held/slowestRate > before {
			deadline := b.began.Add(time.Minute + time.Duration(b.held/slowestRate)*time.Second)
			_, _ = b.control.SetReadDeadline(deadline), b.control.SetWriteDeadline(deadline.Add(time.Minute))
		}
		return n, err
	}
	return 0, b.refused.cause
}

func (b *body) release() { b.room.Release(b.held) }
