package bridge_test

import (
	"crypto/sha256"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestMain(m *testing.M) {
	sdtest.RunAtOnce(4)
	m.Run()
}

const (
	collection = "some.things"
	streamName = "sdgate-log-some=things"
)

// rig is a log with a writer.
type rig struct {
	*bridge.Log
	t      *testing.T
	name   string
	conn   *bridge.Conn
	writer *bridge.Writer
}

func embedded(t *testing.T) *rig {
	t.Parallel()
	conn, _ := sdtest.Embedded(t)
	return open(t, conn)
}

func external(t *testing.T, nats *sdtest.NATS) *rig {
	conn, _ := sdtest.Connect(t, bridge.Options{URL: nats.URL})
	return open(t, conn)
}

// restart returns the same log on a new connection to its external server, with nothing in memory.
func (r *rig) restart() *rig {
	conn, _ := sdtest.Connect(r.t, bridge.Options{URL: r.conn.JetStream().Conn().ConnectedUrl()})
	r.conn.Close()
	return openNamed(r.t, conn, r.name)
}

func open(t *testing.T, conn *bridge.Conn) *rig {
	t.Helper()
	return openNamed(t, conn, collection)
}

func openNamed(t *testing.T, conn *bridge.Conn, name string) *rig {
	t.Helper()
	log, err := conn.Log(t.Context(), name)
	sdtest.Must(t, err)
	writer, err := log.Writer(t.Context())
	sdtest.Must(t, err)
	return &rig{log, t, name, conn, writer}
}

func expectError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("the error is %v, want %v", err, want)
	}
}

func expectText(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("the error is %v, want one with %q", err, want)
	}
}

// fragments reads a shorthand. "a+b=1" has two identifiers and the body 1, "a=" is a
// deletion, and "a=?" is one that counts only if a is present.
func fragments(shorthand string) (all []*bridge.Fragment) {
	for word := range strings.FieldsSeq(shorthand) {
		names, body, _ := strings.Cut(word, "=")
		digest := sha256.Sum256([]byte(body))
		f := &bridge.Fragment{Digest: bridge.Key(digest[:]), IfPresent: body == "?", Deleted: body == "" || body == "?"}
		if !f.Deleted {
			f.Body = []byte(body)
		}
		for name := range strings.SplitSeq(names, "+") {
			f.Identifiers = append(f.Identifiers, bridge.Identifier{Kind: bridge.SubjectIdentifier, IRI: name})
		}
		all = append(all, f)
	}
	return all
}

func shorthand(all []*bridge.Fragment) string {
	var words []string
	for _, f := range all {
		var names []string
		for _, id := range f.Identifiers {
			names = append(names, id.IRI)
		}
		words = append(words, strings.Join(names, "+")+"="+string(f.Body))
	}
	return strings.Join(words, " ")
}

func (r *rig) append(shorthand string) int {
	r.t.Helper()
	n, err := r.writer.Append(r.t.Context(), fragments(shorthand))
	sdtest.Must(r.t, err)
	return n
}

func (r *rig) read(after bridge.Position) (all []*bridge.Fragment) {
	r.t.Helper()
	reader := r.Reader(after)
	defer reader.Close()
	for {
		f, err := reader.Next(r.t.Context(), 0)
		sdtest.Must(r.t, err)
		if f == nil {
			return all
		}
		all = append(all, f)
	}
}

func (r *rig) expect(want string) {
	r.t.Helper()
	if diff := cmp.Diff(want, shorthand(r.read(bridge.Position{}))); diff != "" {
		r.t.Errorf("the log differs (-want +got):\n%.2000s", diff)
	}
}

func (r *rig) stream() jetstream.Stream {
	r.t.Helper()
	stream, err := r.conn.JetStream().Stream(r.t.Context(), streamName)
	sdtest.Must(r.t, err)
	return stream
}

func (r *rig) awaitNATS() {
	r.t.Helper()
	sdtest.Eventually(r.t, "NATS to be back", func() bool { return r.conn.Check(r.t.Context()) == nil })
}

// sweep waits until the stream holds no more than so many messages.
func (r *rig) sweep(left uint64) {
	r.t.Helper()
	sdtest.Eventually(r.t, "the sweep", func() bool {
		sdtest.Must(r.t, r.Sweep(r.t.Context()))
		return r.stream().CachedInfo().State.Msgs <= left
	})
}

func (r *rig) gaps() bridge.Gaps {
	r.t.Helper()
	gaps, err := r.Gaps(r.t.Context())
	sdtest.Must(r.t, err)
	return gaps
}
