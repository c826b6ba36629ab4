package bridge

import (
	"bytes"
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/sdgate/sdgate/fragment"
)

// The headers that are there for NATS consumers. sdgate does not read them.
const (
	resourceHeader = "Sdgate-Resource"
	deletedHeader  = "Sdgate-Deleted"
	typeHeader     = "Content-Type"
)

const (
	maxIdentifiers = 999
	maxMeta        = 60_000
	maxHeaders     = 65_000 // NATS allows 64 KiB
	natsHeaders    = 170    // what a conditional batch adds
	replacesBytes  = 24
	headerOverhead = natsHeaders + 40 + replacesBytes // with the time and the totals
)

// Control messages are skipped by readers. Each has all the marks, so only the last is live.
const (
	fenceControl     = "fence"     // no write that is under way may land
	loadedControl    = "loaded"    // the first load is in
	damagedControl   = "damaged"   // what the log holds now is what it should hold from now on
	expiredControl   = "expired"   // the horizon has moved
	sealedControl    = "sealed"    // the second of the last fragment is over
	editionControl   = "edition"   // one has begun or ended
	migratingControl = "migrating" // copies of format 1 follow
	migratedControl  = "migrated"
	restoredControl  = "restored" // all before it came from a backup
	releasedControl  = "released" // and may be sent
)

// marks is what a log says of itself.
type marks struct {
	Loaded  Position `json:"loaded,omitzero"`
	Horizon Position `json:"horizon,omitzero"`
	Damage  Position `json:"damage,omitzero"`
	Loss    string   `json:"loss,omitempty"`
	Edition Edition  `json:"edition,omitzero"`

	// Migrated has the last sequence of format 1, or of the backup that the log was restored from, and
	// a time after all that it held. In a restored log, Format1 keeps the former.
	Migrated Position `json:"migrated,omitzero"`
	Format1  uint64   `json:"format1,omitempty"`
	Restore  Restore  `json:"restore,omitzero"`
}

// message is a fragment or a control message. Readers share it, so it is never changed.
type message struct {
	meta
	sequence uint64 // in the stream
	key      Key    // of a fragment
	size     int    // about its bytes in the store
}

func (m *message) position(log string) Position {
	return Position{Log: log, Sequence: cmp.Or(m.Was, m.sequence), Logged: m.Logged}
}

// fragment returns a copy that the caller may keep and change.
func (m *message) fragment(log string, withBody bool) *Fragment {
	f := *m.Fragment
	f.Identifiers, f.Via, f.Former = slices.Clone(f.Identifiers), slices.Clone(f.Via), slices.Clone(f.Former)
	f.Position, f.Body = m.position(log), nil
	if withBody && len(m.Body) > 0 {
		f.Body = bytes.Clone(m.Body)
	}
	return &f
}

func storedSize(m *meta, header, body int) int {
	if m.Fragment != nil {
		header += len(m.Identifiers[0].IRI) + len(m.MediaType)
	}
	return header + body + natsHeaders
}

// encode also sets the message's size.
func (l *Log) encode(m *message) *nats.Msg {
	header := m.append(make([]byte, 0, 512))
	msg := &nats.Msg{Subject: l.controlSubject, Header: nats.Header{metaHeader: {string(header)}}}
	if m.Fragment != nil {
		msg.Subject, msg.Data = l.changesSubject, m.Body
		addPublicHeaders(msg.Header, m.Fragment, min(maxHeaders, int(l.MaxBody())-len(m.Body))-natsHeaders-len(header))
	}
	m.size = storedSize(&m.meta, len(header), len(msg.Data))
	return msg
}

// addPublicHeaders adds as many as there is room for, and returns their size.
func addPublicHeaders(to nats.Header, f *Fragment, room int) (size int) {
	add := func(name, value string) {
		if line := len(name) + len(value) + 4; size+line <= room {
			to[name], size = append(to[name], value), size+line
		}
	}
	if f.Deleted {
		add(deletedHeader, "true")
	}
	add(typeHeader, cmp.Or(f.MediaType, "application/octet-stream"))
	for _, id := range f.Identifiers {
		add(resourceHeader, escapeBlanks(id.IRI))
	}
	return size
}

// escapeBlanks percent-encodes what a header would lose, and no valid IRI has.
func escapeBlanks(iri string) string {
	i := strings.IndexFunc(iri, func(r rune) bool { return r <= ' ' })
	if i < 0 {
		return iri
	}
	var escaped strings.Builder
	for _, c := range []byte(iri) {
		if c <= ' ' {
			escaped.WriteString(url.PathEscape(string(c)))
		} else {
			escaped.WriteByte(c)
		}
	}
	return escaped.String()
}

func (l *Log) decode(subject string, header nats.Header, body []byte, sequence uint64) (*message, error) {
	if logOf(subject) != l.id {
		return nil, ErrLost
	}
	text := header.Get(metaHeader)
	parsed, err := parseMeta(text)
	if parsed.Format > formatVersion {
		return nil, newerFormat("log "+l.name, parsed.Format)
	} else if err != nil {
		return nil, fmt.Errorf("message %d of stream %s was not written by sdgate", sequence, l.streamName)
	}
	left, _ := strconv.Atoi(header.Get(nats.MsgSize)) // by a consumer of headers
	m := &message{meta: parsed, sequence: sequence, size: storedSize(&parsed, len(text), len(body)+left)}
	if m.Fragment != nil {
		m.key, m.Body = m.Key(), body
	}
	return m, nil
}

// MaxBody returns a size that no fragment's body can exceed.
func (l *Log) MaxBody() int64 { return l.conn.nc().MaxPayload() }

// headerSizes returns that of sdgate's own header and that of all, with no former identifier.
func headerSizes(f *Fragment) (own, all int) {
	bare := *f
	bare.Former = nil
	own = len((&meta{Fragment: &bare}).append(make([]byte, 0, 512)))
	all = own + headerOverhead + len(typeHeader+deletedHeader+f.MediaType) + 40
	for _, id := range f.Identifiers {
		all += len(resourceHeader) + len(escapeBlanks(id.IRI)) + 4
	}
	return own, min(all, max(maxHeaders, own+headerOverhead))
}

// spareRoom returns what a fragment's message has left for what it can do without.
func (l *Log) spareRoom(f *Fragment) int {
	_, all := headerSizes(f)
	return min(maxHeaders, int(l.MaxBody())-len(f.Body)) - all
}

// fitFormer returns the newest of a fragment's former identifiers that its message has room for.
func (l *Log) fitFormer(f *Fragment, former []fragment.Former) []fragment.Former {
	if len(former) == 0 {
		return nil
	}
	room := l.spareRoom(f) / 2 // the rest is for the states that it replaces
	for i, id := range slices.Backward(former) {
		room -= len(appendFormer(nil, id))
		if room < 0 {
			return former[i+1:]
		}
	}
	return former
}
