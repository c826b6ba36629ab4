package bridge

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sdgate/sdgate/fragment"
	"github.com/sdgate/sdgate/internal/sdshare"
)

// Check returns why Append would refuse a fragment, or nil. If it is too large, that names the limit.
func (l *Log) Check(f *Fragment) error {
	f, err := prepare(f)
	if err != nil {
		return err
	}
	own, all := headerSizes(f)
	switch size := int64(all + len(f.Body)); {
	case own > maxMeta:
		return fmt.Errorf("the identifiers take %d bytes, over the limit of %d", own, maxMeta)
	case size > l.MaxBody():
		return fmt.Errorf("the fragment takes %d bytes with its headers, over the NATS max_payload of %d", size, l.MaxBody())
	}
	return nil
}

// prepare returns a fragment as it is to be logged. It changes only a copy, since the caller may
// edit and append the same one again.
func prepare(f *Fragment) (*Fragment, error) {
	switch {
	case f == nil || len(f.Identifiers) == 0 || slices.ContainsFunc(f.Identifiers, func(id Identifier) bool { return id.IRI == "" }):
		return nil, errors.New("the fragment has no identifier, or an empty one")
	case len(f.Identifiers) > maxIdentifiers:
		return nil, fmt.Errorf("the fragment has %d identifiers, over the limit of %d", len(f.Identifiers), maxIdentifiers)
	case len(f.Body) == 0 && !f.Deleted:
		return nil, errors.New("the fragment has no body and is not a deletion; one from Scan or Headers comes without its body")
	}
	lacksDigest := !f.Deleted && f.Digest == Key{}
	if f.Origin != "" && !lacksDigest && !wasRead(f) {
		return f, nil // whoever computed its digest has parsed it
	}
	f, err := sdshare.Prepare(*f)
	if err == nil && lacksDigest {
		f.Digest = fragment.DigestOf(f.MediaType, f.Body)
	}
	return f, err
}

// wasRead reports whether a fragment came from some log. It may have been edited since.
func wasRead(f *Fragment) bool { return f.Position.Log != "" }

// checkDigest mends the digest of a prepared copy that was read, unless that is known to be meant
// for its body. If this log has the same body, its digest spares a change.
func (l *Log) checkDigest(ctx context.Context, f *Fragment) error {
	if !wasRead(f) || f.Deleted {
		return nil
	}
	if from := l.conn.openLog(f.Position.Log); from != nil {
		read, _ := from.Get(ctx, f.Key()) // nil if it cannot be told
		if read != nil && read.Position.Sequence == f.Position.Sequence && (sameBody(read, f) || read.Digest != f.Digest) {
			return nil
		}
	}
	stored, err := l.Get(ctx, f.Key())
	f.Digest = fragment.DigestOf(f.MediaType, f.Body)
	if stored != nil && sameBody(stored, f) {
		f.Digest = stored.Digest
	}
	return err
}

func sameBody(a, b *Fragment) bool { return a.MediaType == b.MediaType && bytes.Equal(a.Body, b.Body) }
