package bridge

import (
	"bufio"
	"compress/gzip"
	"crypto/rand"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"io"
	"os"
	"path/filepath"
)

// A copy of the index on local disk spares the scan at a restart. It is the index in gob, and
// then its entries, in gzip for the sake of its checksum. Another layout takes another suffix.
const indexSuffix = ".index1"

const entryBytes = 32

// indexPath returns "" if no copy is kept.
func (c *Conn) indexPath(stream string) string {
	if c.opts.Dir == "" {
		return ""
	}
	return filepath.Join(c.opts.Dir, "index", filepath.Base(stream)+indexSuffix)
}

func (x *index) save(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	partial := path + "." + rand.Text() // replicas may share the folder
	file, err := os.OpenFile(partial, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(partial) }()
	if err := errors.Join(x.write(file), file.Close()); err != nil {
		return err
	}
	return os.Rename(partial, path)
}

func (x *index) write(file io.Writer) error {
	packed, _ := gzip.NewWriterLevel(file, gzip.NoCompression) // the level is valid
	w := bufio.NewWriterSize(packed, 64<<10)
	err := gob.NewEncoder(w).Encode(x)
	for e := range x.table.all {
		b := append(w.AvailableBuffer(), e.key[:]...)
		_, _ = w.Write(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(b, e.digest), e.packed)) // Flush has the error
	}
	return errors.Join(err, w.Flush(), packed.Close())
}

func loadIndex(path, log string) (*index, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	packed, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	// What is decoded must be what was written, so the checksum comes first.
	if _, err := io.Copy(io.Discard, packed); err != nil {
		return nil, err
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	if err := packed.Reset(file); err != nil {
		return nil, err
	}

	r, x := bufio.NewReaderSize(packed, 64<<10), newIndex("")
	if err := gob.NewDecoder(r).Decode(x); err != nil {
		return nil, err
	} else if x.End.Log != log {
		return nil, ErrLost
	}
	x.table.reserve(int(x.Totals.Count))
	b := make([]byte, entryBytes)
	for range x.Totals.Count {
		if _, err := io.ReadFull(r, b); err != nil {
			return nil, err
		}
		x.table.add(entry{Key(b), binary.BigEndian.Uint64(b[16:]), binary.BigEndian.Uint64(b[24:])})
	}
	return x, nil
}
