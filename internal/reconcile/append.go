package reconcile

import (
	"cmp"
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/sdshare"
)

// Fragments are appended this many at a time, and up to this many bytes.
const (
	appendCount = 999
	appendBytes = 8 << 20
)

// A producer gives fragments to emit, and stops at the first error.
type producer func(emit func(*bridge.Fragment) error) error

// deletions produces one for each resource that is gone.
func (x *comparison) deletions(ctx context.Context) producer {
	logged := x.log.Scan(ctx, x.writer.End())
	return func(emit func(*bridge.Fragment) error) error {
		for f, err := range logged {
			if err != nil {
				return err
			}
			verdict, err := x.judge(f)
			if verdict == deleted {
				err = emit(x.dated(sdshare.Deletion(f.Identifiers, f.MediaType, f.Prefix)))
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
}

// states produces the document's fragments.
func (x *comparison) states(emit func(*bridge.Fragment) error) error {
	for part, err := range x.document.Parts() {
		if err != nil {
			return DocumentError{err}
		}
		if x.opts.Newer.has(part.Identifiers) {
			continue
		}
		if part.Problem == nil {
			part.Problem = x.log.Check(x.dated(part.Fragment))
		}
		if part.Problem != nil {
			x.leftOut++
			x.example = cmp.Or(x.example, fmt.Sprintf("%.300s: %.300s", part.Identifiers[0].IRI, part.Problem))
			x.note(part.Identifiers, fmt.Errorf("%s: %w", LeftOut, part.Problem))
		} else if err := emit(part.Fragment); err != nil {
			return err
		}
	}
	return nil
}

func (x *comparison) dated(f *bridge.Fragment) *bridge.Fragment {
	f.Updated, f.Origin = x.document.Date, bridge.FromSnapshot
	return f
}

// appendAll adds the number of changes to count. The next batch is made while one is synced.
func (x *comparison) appendAll(ctx context.Context, produce producer, total int, count *int) error {
	appending, ctx := errgroup.WithContext(ctx)
	appending.SetLimit(1)
	var open []*bridge.Fragment
	size, done := 0, 0
	flush := func() {
		batch := open
		open, size = nil, 0
		appending.Go(func() error {
			logged, err := x.writer.Append(ctx, batch)
			*count, done = *count+logged, done+len(batch)
			x.opts.Logging(done, total, logged)
			return err
		})
	}
	err := produce(func(f *bridge.Fragment) error {
		open, size = append(open, f), size+len(f.Body)
		if len(open) >= appendCount || size > appendBytes {
			flush()
		}
		return ctx.Err()
	})
	if err == nil {
		flush()
	}
	return cmp.Or(appending.Wait(), err)
}
