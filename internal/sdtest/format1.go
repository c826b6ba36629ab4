package sdtest

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/fragment"
)

// Format1 writes a log as the first release did, of any size.
type Format1 struct {
	t      testing.TB
	js     jetstream.JetStream
	prefix string
	all    []*bridge.Fragment
}

const format1ID = "oldlogoldlogoldl"

// NewFormat1 makes the stream of a collection.
func NewFormat1(t testing.TB, url, collection string) *Format1 {
	t.Helper()
	nc, err := nats.Connect(url)
	Must(t, err)
	t.Cleanup(nc.Close)
	token := strings.ReplaceAll(collection, ".", "=")
	l := &Format1{t: t, prefix: "sdgate.log." + token + "." + format1ID + "."}
	l.js, err = jetstream.New(nc)
	Must(t, err)
	_, err = l.js.CreateStream(t.Context(), jetstream.StreamConfig{
		Name: "sdgate-log-" + token, Subjects: []string{l.prefix + "*"}, AllowAtomicPublish: true, MaxMsgsPerSubject: 1,
		Duplicates: 100 * time.Millisecond, Metadata: map[string]string{"sdgate.format": "1"},
	})
	Must(t, err)
	return l
}

func (l *Format1) publish(subject, header string, body []byte) (bridge.Position, error) {
	logged := time.Now().UTC().Round(0)
	ack, err := l.js.PublishMsg(l.t.Context(), &nats.Msg{
		Subject: l.prefix + subject, Data: body, Header: nats.Header{"Sdgate": {"1 " + logged.Format(time.RFC3339Nano) + " " + header}},
	})
	if err != nil {
		return bridge.Position{}, err
	}
	return bridge.Position{Log: format1ID, Sequence: ack.Sequence, Logged: logged}, nil
}

// Control logs a control message.
func (l *Format1) Control(name string) {
	l.t.Helper()
	_, err := l.publish(name, name, nil)
	Must(l.t, err)
}

// Put logs a text, or a deletion if it is empty.
func (l *Format1) Put(resource, text string) {
	l.t.Helper()
	Must(l.t, l.TryPut(resource, text))
}

// TryPut is Put for a write that may be refused.
func (l *Format1) TryPut(resource, text string) (err error) {
	f := &bridge.Fragment{
		Identifiers: []bridge.Identifier{{Kind: bridge.SubjectIdentifier, IRI: resource}}, MediaType: "text/csv", Origin: bridge.FromPush,
		Updated: time.Unix(0, 0).UTC(), Digest: fragment.DigestOf("text/csv", []byte(text)), Deleted: text == "",
	}
	state := "deleted"
	if !f.Deleted {
		state, f.Body = "live", []byte(text)
	}
	f.Position, err = l.publish(f.Key().String(), fmt.Sprintf(`%s %s - "push" 0.0 "text/csv" "" id "si" %q`, state, f.Digest, resource), f.Body)
	if err == nil {
		l.all = append(l.all, f)
	}
	return err
}

// Fragments returns the newest of each resource, in order.
func (l *Format1) Fragments() (newest []*bridge.Fragment) {
	seen := map[bridge.Key]bool{}
	for _, f := range slices.Backward(l.all) {
		if !seen[f.Key()] {
			seen[f.Key()], newest = true, append(newest, f)
		}
	}
	slices.Reverse(newest)
	return newest
}
