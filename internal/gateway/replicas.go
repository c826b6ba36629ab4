package gateway

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/sdgate/sdgate/internal/receiver"
	"github.com/sdgate/sdgate/poller"
	"github.com/sdgate/sdgate/pusher"
	"github.com/sdgate/sdgate/state"
)

// Replicas talk over plain NATS subjects. Nothing on them is stored, or needed for delivery.
const (
	nudgeSubject   = "sdgate.leases"
	replicaSubject = "sdgate.replica."
	askTimeout     = 2 * time.Second
)

// question is put to the worker of a job, on whichever replica it runs.
type question struct {
	Job      string `json:"job,omitempty"`
	Order    order  `json:"order,omitempty"`
	Resource string `json:"resource,omitempty"` // to give up on

	// Received asks instead how a collection is received, which every server does.
	Received string `json:"received,omitempty"`
}

// answer is a worker's status.
type answer struct {
	Replica string           `json:"replica,omitempty"`
	Error   string           `json:"error,omitempty"` // why the worker fails, or cannot be asked
	Done    bool             `json:"done,omitempty"`  // the order applied
	Poll    *poller.Status   `json:"poll,omitempty"`
	Push    *pusher.Status   `json:"push,omitempty"`
	Receive *receiver.Status `json:"receive,omitempty"`
}

// listen starts answering other replicas. A nudge means that the leases have changed.
func (g *Gateway) listen() (nudges <-chan struct{}, stop func(), err error) {
	nc, pending := g.conn.JetStream().Conn(), make(chan struct{}, 1)
	nudged, err := nc.Subscribe(nudgeSubject, func(msg *nats.Msg) {
		if string(msg.Data) != g.replica && len(pending) == 0 {
			pending <- struct{}{}
		}
	})
	if err != nil {
		return nil, nil, err
	}
	asked, err := nc.Subscribe(replicaSubject+g.replica, func(msg *nats.Msg) { go g.reply(msg, nc.MaxPayload()) })
	return pending, func() { _, _ = nudged.Unsubscribe(), asked.Unsubscribe() }, err
}

// nudge has the other replicas renew now. If it is lost, they do so a moment later.
func (g *Gateway) nudge() { _ = g.conn.JetStream().Conn().Publish(nudgeSubject, []byte(g.replica)) }

// reply says nothing if it cannot, which the asker reports.
func (g *Gateway) reply(msg *nats.Msg, limit int64) {
	var q question
	if json.Unmarshal(msg.Data, &q) != nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), askTimeout/2)
	defer cancel()
	a := g.answer(ctx, q)
	data, _ := json.Marshal(a)
	for int64(len(data)) > limit && a.shorten() {
		data, _ = json.Marshal(a)
	}
	_ = msg.Respond(data)
}

// shorten halves the list of resources, and reports whether there was one. Its count stays.
func (a *answer) shorten() bool {
	switch {
	case a.Poll != nil && len(a.Poll.Failing) > 0:
		a.Poll.Failing = a.Poll.Failing[:len(a.Poll.Failing)/2]
	case a.Push != nil && len(a.Push.Parked) > 0:
		a.Push.Parked = a.Push.Parked[:len(a.Push.Parked)/2]
	default:
		return false
	}
	return true
}

// asker puts a question to a replica.
type asker func(ctx context.Context, replica string, q question) answer

// holder puts a question to the replica that holds the job.
func (ask asker) holder(ctx context.Context, share state.Share, q question) answer {
	holder := share.Holders[q.Job]
	if holder == "" {
		return answer{Error: "no replica runs it; if this lasts, check SDGATE_ROLES and NATS"}
	}
	return ask(ctx, holder, q)
}

func (g *Gateway) askReplica(ctx context.Context, replica string, q question) (a answer) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	if replica == g.replica {
		return g.answer(ctx, q)
	}
	data, _ := json.Marshal(q) // strings cannot fail
	msg, err := g.conn.JetStream().Conn().RequestWithContext(ctx, replicaSubject+replica, data)
	if err == nil {
		err = json.Unmarshal(msg.Data, &a)
	}
	if err != nil {
		return answer{Replica: replica, Error: fmt.Sprintf("replica %s does not answer; its work moves when its lease ends", replica)}
	}
	return a
}

func (g *Gateway) answer(ctx context.Context, q question) answer {
	var w *worker
	g.locked(func() { w = g.workers[q.Job] })
	a := answer{Replica: g.replica}
	switch r := g.currentReceiver(); {
	case q.Received != "" && r != nil:
		a.Receive = r.Status(q.Received)
		return a
	case w == nil:
		return a // between two workers
	case w.poller != nil:
		a.Poll = new(w.poller.Status())
	default:
		a.Push = new(w.pusher.Status(ctx))
	}
	a.Error, a.Done = textOf(w.trouble.err()), q.Order != "" && w.obey(q)
	return a
}
