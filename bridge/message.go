package bridge

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

// A message's body is the fragment's. All else is JSON in one header, so that a scan
// of the headers rebuilds the index, and so that no text can break out of a header.
const (
	metaHeader = "Sdgate"

	maxMeta        = 60_000 // NATS allows 64 KB of headers
	headerOverhead = 400    // NATS's own headers, and the logged time
)

// Control messages are skipped by readers.
const (
	fenceControl   = "fence"   // a new writer shuts out the one before
	loadedControl  = "loaded"  // the first load is in
	retiredControl = "retired" // the resource is now logged under other identifiers
)

type meta struct {
	Format  int       `json:"format"`
	Logged  time.Time `json:"logged"`
	Control string    `json:"control,omitempty"`
	*Fragment
}

// message is a fragment or a control message, as it is read.
type message struct {
	Position
	key      Key // of a fragment or a retirement
	control  string
	fragment *Fragment
}

func (l *Log) encode(subject string, m meta) (*nats.Msg, error) {
	m.Format = formatVersion
	header, err := json.Marshal(m)
	if err != nil {
		return nil, err
	}
	msg := &nats.Msg{Subject: l.subjects + subject, Header: nats.Header{metaHeader: {string(header)}}}
	if m.Fragment != nil {
		msg.Data = m.Body
	}
	return msg, nil
}

func (l *Log) decode(subject string, header nats.Header, body []byte, sequence uint64) (message, error) {
	key, ours := strings.CutPrefix(subject, l.subjects)
	if !ours {
		return message{}, ErrLost
	}
	var m meta
	err := json.Unmarshal([]byte(header.Get(metaHeader)), &m)
	if m.Format > formatVersion {
		return message{}, newerFormat("log "+l.name, m.Format)
	}
	out := message{Position: Position{l.id, sequence, m.Logged}, control: m.Control}
	if err == nil && (m.Control == "" || m.Control == retiredControl) {
		err = out.key.UnmarshalText([]byte(key))
	}
	if err != nil || m.Control == "" && (m.Fragment == nil || len(m.Identifiers) == 0) {
		return message{}, fmt.Errorf("message %d of stream %s was not written by sdgate", sequence, streamName(l.name))
	}
	if m.Control == "" {
		out.fragment = m.Fragment
		m.Body, m.Position = body, out.Position
	}
	return out, nil
}

// MaxBody returns a size that no fragment's body can exceed.
func (l *Log) MaxBody() int64 { return l.conn.nc.MaxPayload() }

// Check returns an error that names the limit if the fragment cannot be logged.
func (l *Log) Check(f *Fragment) error {
	header, err := json.Marshal(f)
	switch size := int64(len(header) + headerOverhead + len(f.Body)); {
	case err != nil:
		return err
	case len(f.Identifiers) == 0:
		return errors.New("the fragment has no identifier")
	case len(f.Identifiers) > maxIdentifiers:
		return fmt.Errorf("the fragment has %d identifiers, over the limit of %d", len(f.Identifiers), maxIdentifiers)
	case len(header) > maxMeta:
		return fmt.Errorf("the identifiers take %d bytes, over the limit of %d", len(header), maxMeta)
	case size > l.MaxBody():
		return fmt.Errorf("the fragment takes %d bytes with its headers, over the NATS max_payload of %d", size, l.MaxBody())
	}
	return nil
}
