package receiver

import (
	"context"
	"crypto/rand"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/retry"
	"github.com/sdgate/sdgate/internal/subject"
)

// turn is how long a replica stands back for each conflict that another has had.
const turn = 20 * time.Millisecond

// turns keeps a busy replica from starving another. The one that is refused must first
// catch up, by which time the busy one would have appended again. So it asks for a pause.
// This only makes it fair; the log's condition is what makes it safe.
type turns struct {
	conn          *bridge.Conn
	subject, name string
	close         func()
	until         atomic.Int64 // in Unix nanoseconds
}

func newTurns(conn *bridge.Conn, collection string) *turns {
	token, _ := subject.Token(collection) // with a bad name, its log does not open either
	t := &turns{conn: conn, subject: "sdgate.turn." + token, name: rand.Text()}
	t.close = conn.Subscribe(t.subject, func(msg *nats.Msg) {
		if name, pause, _ := strings.Cut(string(msg.Data), " "); name != t.name {
			d, _ := time.ParseDuration(pause)
			t.until.Store(time.Now().Add(min(d, time.Second)).UnixNano())
		}
	})
	return t
}

// ask has the others stand back. One conflict is routine: another replica has written since we last did.
func (t *turns) ask(conflicts int) {
	if conflicts > 1 {
		_ = t.conn.JetStream().Conn().Publish(t.subject, []byte(t.name+" "+(time.Duration(conflicts)*turn).String()))
	}
}

func (t *turns) wait(ctx context.Context) {
	if pause := time.Until(time.Unix(0, t.until.Load())); pause > 0 {
		_ = retry.Sleep(ctx, pause)
	}
}
