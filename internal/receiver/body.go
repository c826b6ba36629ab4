package receiver

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// A request may take a minute, and a second more for each of these bytes that it sends.
	slowestRate = 64 << 10
	// It may be silent for this long at a time.
	maxSilence = 30 * time.Second
	// This share of the limit is its own, so that large requests that stall keep out no small one.
	ownShare = 64
)

var (
	errNoMemory = errors.New("too many large pushes are under way")
	errTooSlow  = errors.New("the request came too slowly; it may take a minute and a second for each 64 KiB, and be silent for 30 s")
)

// body is a request's body, decompressed, and charged to the memory that all requests share.
type body struct {
	reader  io.Reader
	refused *refusal // why reading has stopped, if that is no fault of the document

	// What it holds of that memory is the greater of what was read and what is kept of that.
	read, kept, held, limit int64

	memory          *semaphore.Weighted
	control         *http.ResponseController
	began, extended time.Time
}

func (r *Receiver) newBody(w http.ResponseWriter, req *http.Request) *body {
	b := &body{reader: req.Body, limit: r.env.MaxPushBytes, memory: r.memory, control: http.NewResponseController(w), began: time.Now()}
	switch encoding := strings.ToLower(req.Header.Get("Content-Encoding")); {
	case req.ContentLength > b.limit:
		b.refuseAsTooLarge("the request is")
	case encoding == "gzip" || encoding == "x-gzip":
		var err error
		b.reader, err = gzip.NewReader(http.MaxBytesReader(w, req.Body, b.limit))
		if err != nil {
			b.refused = &refusal{status: http.StatusBadRequest, cause: fmt.Errorf("the body is not gzip: %w", err)}
		}
	case encoding != "" && encoding != "identity":
		b.refused = refuseEncoding(encoding)
	}
	return b
}

func refuseEncoding(encoding string) *refusal {
	return &refusal{status: http.StatusUnsupportedMediaType, cause: fmt.Errorf("Content-Encoding is %.40q, and only gzip is read", encoding)}
}

func (b *body) refuseAsTooLarge(what string) {
	cause := fmt.Errorf("%s over the limit of %d bytes (SDGATE_MAX_PUSH_BYTES)", what, b.limit)
	b.refused = &refusal{status: http.StatusRequestEntityTooLarge, cause: cause}
}

func (b *body) Read(p []byte) (int, error) {
	if b.refused != nil {
		return 0, b.refused.cause
	}
	b.extendDeadline()
	n, err := b.reader.Read(p)
	b.read += int64(n)
	switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
	case tooLarge || b.read > b.limit:
		b.refuseAsTooLarge("the request is")
	case errors.Is(err, os.ErrDeadlineExceeded):
		// A 400 would have the sender blame its entries.
		b.refused = &refusal{status: http.StatusRequestTimeout, cause: errTooSlow}
	case b.reserve(b.read):
		if errors.Is(err, io.EOF) {
			_ = b.control.SetReadDeadline(time.Time{}) // or else it would end the wait for the log
		}
		return n, err
	}
	return 0, b.refused.cause
}

func (b *body) extendDeadline() {
	now := time.Now()
	// Until it has sent much, the server's own timeout will do.
	if b.held == 0 && b.read < slowestRate || now.Sub(b.extended) < time.Second {
		return
	}
	left := min(maxSilence, b.began.Add(time.Minute+time.Duration(b.read/slowestRate)*time.Second).Sub(now))
	b.extended = now
	_, _ = b.control.SetReadDeadline(now.Add(left)), b.control.SetWriteDeadline(now.Add(left+time.Minute))
}

// Keep charges for what has been made of the body.
//
// It also gives way. An append passes through several goroutines, and behind busy parsers each of
// those would wait for milliseconds.
func (b *body) Keep(bytes int) error {
	runtime.Gosched()
	b.kept += int64(bytes)
	switch {
	case b.refused != nil:
	case b.kept > b.limit:
		b.refuseAsTooLarge("with their entities and what they inherit from the feed, the entries are")
	case b.reserve(b.kept):
		return nil
	}
	return b.refused.cause
}

// reserve raises the body's share of the memory to total, or refuses the request. Waiting while
// holding some could deadlock.
func (b *body) reserve(total int64) bool {
	total -= b.limit / ownShare
	if total > b.held && !b.memory.TryAcquire(total-b.held) {
		b.refused = unavailable(errNoMemory)
		return false
	}
	b.held = max(b.held, total)
	return true
}

func (b *body) release() { b.memory.Release(b.held) }
