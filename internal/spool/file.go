package spool

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
)

// A record is a key, the length of its value, and the value.
const headerBytes = len(Key{}) + 4

// file is a scratch file of records.
type file struct {
	os   *os.File
	w    *bufio.Writer
	size int64
}

func create(dir string) (*file, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, scratchError(err)
	}
	f, err := os.CreateTemp(dir, "scratch-")
	if err != nil {
		return nil, scratchError(err)
	}
	if err := os.Remove(f.Name()); err != nil {
		return nil, scratchError(errors.Join(err, f.Close()))
	}
	return &file{os: f, w: bufio.NewWriterSize(f, 256<<10)}, nil
}

func scratchError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("scratch space in SDGATE_DATA_DIR: %w", err)
}

// write leaves its error to flush.
func (f *file) write(key Key, value []byte) {
	_, _ = f.w.Write(binary.BigEndian.AppendUint32(append(f.w.AvailableBuffer(), key[:]...), uint32(len(value))))
	_, _ = f.w.Write(value)
	f.size += int64(headerBytes + len(value))
}

func (f *file) flush() error { return scratchError(f.w.Flush()) }

func (f *file) close() { _ = f.os.Close() }

// reader reads the records in a part of a file.
type reader struct {
	r      *bufio.Reader
	header [headerBytes]byte
	key    Key
	value  []byte // valid until the next is read
	err    error
}

func (f *file) reader(start, end int64, buffer int) *reader {
	return &reader{r: bufio.NewReaderSize(io.NewSectionReader(f.os, start, end-start), buffer)}
}

func (r *reader) next() bool {
	_, err := io.ReadFull(r.r, r.header[:])
	if errors.Is(err, io.EOF) {
		return false
	}
	if err == nil {
		size := int(binary.BigEndian.Uint32(r.header[len(Key{}):]))
		r.key, r.value = Key(r.header[:]), slices.Grow(r.value[:0], size)[:size]
		_, err = io.ReadFull(r.r, r.value)
	}
	r.err = scratchError(err)
	return err == nil
}
