// Package backup writes a whole store to one file, and fills an empty store from one.
package backup

import (
	"bufio"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/receipt"
)

// A file is this line, and then items in gob, in gzip, whose checksum shows any damage. Another
// layout takes another number.
const (
	signature = "sdgate backup "
	firstLine = signature + "1\n"
)

// item has one of its fields. A file has Taken; the records; for each collection Log, its receipts
// and its copies; and then End or Failure.
type item struct {
	Taken    time.Time
	Record   *record
	Log      *logItem
	Receipts []receipt.Copy
	Copy     *bridge.Copy
	End      bool
	Failure  string
}

type record struct {
	Key   string
	Value []byte
}

type logItem struct {
	Collection, ID string
	History        time.Duration
	Receipts       time.Duration // how long those are kept, if there are any
}

// Contents is what a sound file holds.
type Contents struct {
	Taken    time.Time
	Logs     []bridge.LogBackup
	Messages int
	largest  int // of what must fit in a NATS message
}

// Check reads a whole file, and fails if it is cut, damaged or unfinished.
func Check(file io.Reader) (c Contents, err error) {
	r, err := newReader(file)
	if err != nil {
		return c, err
	}
	for {
		it, err := r.next()
		switch {
		case err != nil:
			return c, err
		case it.End:
			return c, r.close()
		case it.Record != nil:
			c.largest = max(c.largest, len(it.Record.Value))
		case it.Log != nil:
			c.Logs = append(c.Logs, bridge.LogBackup{Collection: it.Log.Collection, ID: it.Log.ID, Taken: c.Taken, History: it.Log.History})
		case it.Copy != nil && c.Logs != nil:
			c.Logs[len(c.Logs)-1].End = it.Copy.Sequence
			c.Messages, c.largest = c.Messages+1, max(c.largest, len(it.Copy.Header)+len(it.Copy.Body))
		case !it.Taken.IsZero():
			c.Taken = it.Taken
		}
	}
}

type reader struct {
	unpacked *bufio.Reader
	decoder  *gob.Decoder
	ahead    *item // read, and put back
}

func newReader(file io.Reader) (*reader, error) {
	line := make([]byte, len(firstLine))
	_, err := io.ReadFull(file, line)
	switch {
	case err != nil:
		return nil, unsound(err)
	case string(line[:len(signature)]) != signature:
		return nil, errors.New("it is not a file that sdgate backup wrote")
	case string(line) != firstLine:
		return nil, errors.New("the backup is damaged, or from a later release; if it is that, upgrade sdgate")
	}
	packed, err := gzip.NewReader(file)
	if err != nil {
		return nil, unsound(err)
	}
	unpacked := bufio.NewReaderSize(packed, 64<<10)
	return &reader{unpacked: unpacked, decoder: gob.NewDecoder(unpacked)}, nil
}

func (r *reader) next() (it item, err error) {
	if r.ahead != nil {
		it, r.ahead = *r.ahead, nil
	} else if err := r.decoder.Decode(&it); err != nil {
		return it, unsound(err)
	}
	if it.Failure != "" {
		return it, fmt.Errorf("the backup was broken off: %.500s", it.Failure)
	}
	return it, nil
}

// close reads the checksum.
func (r *reader) close() error {
	if _, err := r.unpacked.ReadByte(); err == nil {
		return unsound(errors.New("something follows its end"))
	} else if !errors.Is(err, io.EOF) {
		return unsound(err)
	}
	return nil
}

func unsound(cause error) error {
	if errors.Is(cause, io.EOF) || errors.Is(cause, io.ErrUnexpectedEOF) {
		return errors.New("the backup is cut off")
	}
	return fmt.Errorf("the backup is damaged: %w", cause)
}
