package bridge

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"
)

const (
	maxMeta        = 60_000 // NATS allows 64 KB of headers
	headerOverhead = 400    // NATS's own headers, and the logged time
)

// Control messages are skipped by readers.
const (
	fenceControl   = "fence"   // a new writer shuts out the one before
	loadedControl  = "loaded"  // the first load is in
	retiredControl = "retired" // the resource is now logged under other identifiers
)

// message is a fragment or a control message, as it is read.
type message struct {
	Position
	key      Key // of a fragment or a retirement
	control  string
	fragment *Fragment
}

func (l *Log) encode(subject string, m meta) *nats.Msg {
	m.Format = formatVersion
	header := m.append(make([]byte, 0, 512))
	msg := &nats.Msg{Subject: l.subjects + subject, Header: nats.Header{metaHeader: {string(header)}}}
	if m.Fragment != nil {
		msg.Data = m.Body
	}
	return msg
}

func (l *Log) decode(subject string, header nats.Header, body []byte, sequence uint64) (message, error) {
	key, ours := strings.CutPrefix(subject, l.subjects)
	if !ours {
		return message{}, ErrLost
	}
	m, err := parseMeta(header.Get(metaHeader))
	if m.Format > formatVersion {
		return message{}, newerFormat("log "+l.name, m.Format)
	}
	out := message{Position: Position{Log: l.id, Sequence: sequence, Logged: m.Logged}, control: m.Control}
	if err == nil && (m.Control == "" || m.Control == retiredControl) {
		err = out.key.UnmarshalText([]byte(key))
	}
	if err != nil {
		return message{}, fmt.Errorf("message %d of stream %s was not written by sdgate", sequence, l.stream.CachedInfo().Config.Name)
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
	if err := checkIdentifiers(f.Identifiers); err != nil {
		return err
	}
	header := meta{Fragment: f}.append(make([]byte, 0, 512))
	switch size := int64(len(header) + headerOverhead + len(f.Body)); {
	case len(header) > maxMeta:
		return fmt.Errorf("the identifiers take %d bytes, over the limit of %d", len(header), maxMeta)
	case size > l.MaxBody():
		return fmt.Errorf("the fragment takes %d bytes with its headers, over the NATS max_payload of %d", size, l.MaxBody())
	}
	return nil
}

func checkIdentifiers(ids []Identifier) error {
	if len(ids) > maxIdentifiers {
		return fmt.Errorf("the fragment has %d identifiers, over the limit of %d", len(ids), maxIdentifiers)
	}
	if len(ids) == 0 || slices.ContainsFunc(ids, func(id Identifier) bool { return id.IRI == "" }) {
		return errors.New("the fragment has no identifier, or an empty one")
	}
	return nil
}
