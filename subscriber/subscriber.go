// Package subscriber is for writing a program that sdgate pushes to, in the format atom.
package subscriber

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/sdgate/sdgate/fragment"
	"github.com/sdgate/sdgate/internal/sdshare"
	"github.com/sdgate/sdgate/internal/signing"
	"github.com/sdgate/sdgate/internal/strictxml"
)

// Change is the new state of one resource, which replaces all that is held of it.
type Change struct {
	ID       string // the same if it is sent again, which is no reason to skip it
	Resource string // the first of the Identifiers; only a topic may have more

	Identifiers []fragment.Identifier // one of kind Resource comes as a SubjectIdentifier, with the same Key
	Former      []fragment.Former     // if it may be held under these, which it no longer has
	Deleted     bool
	MediaType   string
	Body        []byte
}

// Config describes a subscriber. Apply is required.
type Config struct {
	// Apply stores the changes, in order, and returns nil once all are safe. If one of them is
	// at fault, it returns Reject. After any other error, they are all sent again later.
	//
	// It is called for one batch of a collection at a time, and for several collections at once.
	// A push does not name its collection, so give those that share a resource a subscriber and
	// a handler each.
	Apply func(context.Context, []Change) error

	// SigningKeys are those that a request may be signed with, each whsec_ and Base64.
	// With none, anyone who can reach the handler may push to it.
	SigningKeys []string

	MaxBytes int // of a request, uncompressed; 64 MiB by default
}

// Reject returns the error that says that a change cannot be applied. sdgate then parks its
// resource, shows the reason in its status, and sends the rest of the batch again.
func Reject(c Change, reason error) error { return &rejection{c.ID, reason} }

type rejection struct {
	id     string
	reason error
}

func (r *rejection) Error() string { return fmt.Sprint(r.reason) }
func (r *rejection) Unwrap() error { return r.reason }

type handler struct {
	Config
	verifiers []*webhooks.Webhook
}

// NewHandler returns a handler for pushes, or says what is wrong with the Config.
func NewHandler(cfg Config) (http.Handler, error) {
	if cfg.Apply == nil {
		return nil, errors.New("a subscriber needs an Apply function")
	}
	cfg.MaxBytes = cmp.Or(max(cfg.MaxBytes, 0), 64<<20)
	verifiers, err := signing.Parse(cfg.SigningKeys)
	if err != nil {
		return nil, err
	}
	return &handler{cfg, verifiers}, nil
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	changes, status, err := h.read(w, r)
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		status, err = http.StatusRequestEntityTooLarge, fmt.Errorf("the request is over the limit of %d bytes", h.MaxBytes)
	} else if err == nil && len(changes) > 0 {
		status, err = http.StatusServiceUnavailable, h.Apply(r.Context(), changes)
	}
	if rejected, ok := errors.AsType[*rejection](err); ok && rejected.id != "" {
		sdshare.RefuseEntry(w, rejected.id, err.Error())
	} else if err != nil {
		http.Error(w, err.Error(), status)
	}
}

// read returns the changes, or an error and its status.
func (h *handler) read(w http.ResponseWriter, r *http.Request) (changes []Change, status int, err error) {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		return nil, http.StatusMethodNotAllowed, errors.New("a push is a POST")
	}
	body, err := h.readBody(w, r)
	if err != nil {
		return nil, http.StatusRequestTimeout, err // a 400 would have sdgate blame the changes
	}
	isSigned := func(v *webhooks.Webhook) bool { return v.Verify(body, r.Header) == nil }
	if h.verifiers != nil && !slices.ContainsFunc(h.verifiers, isSigned) {
		return nil, http.StatusUnauthorized, errors.New("the signature is missing, wrong or over five minutes old; check signingKeys and the clocks")
	}
	if !sdshare.SyntaxOf(r.Header.Get("Content-Type")).IsXML() {
		return nil, http.StatusUnsupportedMediaType, errors.New("this subscriber takes only format: atom")
	}
	charset := sdshare.Param(r.Header.Get("Content-Type"), "charset")
	entries, err := sdshare.ReadPush(&budget{bytes.NewReader(body), h.MaxBytes}, "http://"+r.Host+r.URL.Path, strictxml.Options{Charset: charset})
	if err != nil {
		return nil, http.StatusBadRequest, fmt.Errorf("not an Atom feed: %w", err)
	}
	for _, e := range entries {
		if e.Problem != nil {
			return nil, http.StatusBadRequest, &rejection{e.ID, e.Problem}
		}
		changes = append(changes, Change{e.ID, e.Identifiers[0].IRI, e.Identifiers, e.Former, e.Deleted, e.MediaType, e.Body})
	}
	return changes, http.StatusOK, nil
}

func (h *handler) readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	body := http.MaxBytesReader(w, r.Body, int64(h.MaxBytes))
	if !strings.EqualFold(r.Header.Get("Content-Encoding"), "gzip") {
		return io.ReadAll(body)
	}
	unzipped, err := gzip.NewReader(body)
	if err != nil {
		return nil, fmt.Errorf("the body is not gzip: %w", err)
	}
	return io.ReadAll(http.MaxBytesReader(w, unzipped, int64(h.MaxBytes)))
}

// budget bounds what entities can make of a feed.
type budget struct {
	io.Reader
	left int
}

func (b *budget) Keep(bytes int) error {
	b.left -= bytes
	if b.left < 0 {
		return &http.MaxBytesError{}
	}
	return nil
}
