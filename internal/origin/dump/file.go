package dump

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/sdgate/sdgate/internal/export"
	"github.com/sdgate/sdgate/state"
)

// longAgo is the age at which a file is taken to be finished at first sight.
const longAgo = time.Minute

// unsettledError says when to look again at a file that may still be being written.
type unsettledError struct{ wait time.Duration }

func (unsettledError) Error() string { return "the file is still being written" }

// file is a path at which exports are written, or moved to.
type file struct {
	path     string
	settings export.Settings
	quiet    time.Duration // how long it must be unchanged

	tag   string // as it was last seen
	since time.Time
}

func tagOf(info fs.FileInfo) string { return fmt.Sprint(info.Size(), " ", info.ModTime().UnixNano()) }

func (f *file) fetch(_ context.Context, seen state.Export, _ func(read, total int64)) (*fetched, error) {
	info, err := os.Stat(f.path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular(): // opening a pipe would wait for ever
		return nil, fmt.Errorf("%s is not a plain file", f.path)
	case tagOf(info) == seen.Tag:
		return nil, nil
	}
	if err := f.settings.CheckSize(info.Size()); err != nil {
		return nil, fmt.Errorf("%s: %w", f.path, err)
	}
	if err := f.settle(info); err != nil {
		return nil, err
	}
	opened, err := os.Open(f.path)
	if err != nil {
		return nil, err
	}
	check := func() error {
		if now, err := opened.Stat(); err != nil || tagOf(now) != tagOf(info) || isOpenForWriting(opened) {
			return unsettledError{f.quiet}
		}
		return nil
	}
	if err := check(); err != nil {
		_ = opened.Close()
		return nil, err
	}
	absolute, _ := filepath.Abs(f.path) // it has just been opened
	return &fetched{Closer: opened, tag: tagOf(info), check: check, Export: export.Export{
		Content: io.NewSectionReader(opened, 0, info.Size()), Name: f.path, Address: (&url.URL{Scheme: "file", Path: filepath.ToSlash(absolute)}).String(),
	}}, nil
}

// settle goes by our own clock where it can, since a file server has another.
func (f *file) settle(info fs.FileInfo) error {
	if tag := tagOf(info); tag != f.tag {
		isOld := f.tag == "" && time.Since(info.ModTime()) > longAgo
		f.tag, f.since = tag, time.Now()
		if isOld {
			f.since = time.Time{}
		}
	}
	if wait := time.Until(f.since.Add(f.quiet)); wait > 0 {
		return unsettledError{wait}
	}
	return nil
}
