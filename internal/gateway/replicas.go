package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/receiver"
	"github.com/sdgate/sdgate/internal/worker"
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
	Job string `json:"job,omitempty"`
	worker.Command

	// Received asks instead how a collection is received, which every server does.
	Received string `json:"received,omitempty"`
	// Exact has NATS asked where that collection's log ends. A replica that has left cannot say what it logged.
	Exact bool `json:"exact,omitempty"`
}

// answer is a worker's status.
type answer struct {
	Replica string           `json:"replica,omitempty"`
	Error   string           `json:"error,omitempty"` // why the worker fails, or cannot be asked
	Done    bool             `json:"done,omitempty"`  // the command applied
	Poll    *poller.Status   `json:"poll,omitempty"`
	Push    *pusher.Status   `json:"push,omitempty"`
	Receive *receiver.Status `json:"receive,omitempty"`

	FailingSince time.Time `json:"failingSince,omitzero"`
	WarningSince time.Time `json:"warningSince,omitzero"`
	Refused      time.Time `json:"refused,omitzero"`
	Silent       bool      `json:"silent,omitempty"`  // by the clock of the replica that polls
	Inexact      bool      `json:"inexact,omitempty"` // NATS did not say in time
}

// replicas is this replica's line to all of them, itself included.
type replicas struct {
	name     string
	conn     *bridge.Conn
	current  *current
	workers  *supervisor
	failures *failures
}

// replicaName is new at every start, and fit for a subject.
func replicaName() string {
	host, _ := os.Hostname() // the name is only less telling without it
	host, _, _ = strings.Cut(host, ".")
	return strings.Join(append(strings.Fields(host), strings.ToLower(rand.Text()[:6])), "-")
}

// listen starts answering other replicas. A nudge means that the leases have changed.
func (r *replicas) listen() (nudges <-chan struct{}, stop func()) {
	pending := make(chan struct{}, 1)
	stopNudges := r.conn.Subscribe(nudgeSubject, func(msg *nats.Msg) {
		if string(msg.Data) != r.name && len(pending) == 0 {
			pending <- struct{}{}
		}
	})
	stopQuestions := r.conn.Subscribe(replicaSubject+r.name, func(msg *nats.Msg) { go r.reply(msg) })
	return pending, func() { stopNudges(); stopQuestions() }
}

func (r *replicas) nc() *nats.Conn { return r.conn.JetStream().Conn() }

// nudge has the other replicas renew now. If it is lost, they do so a moment later.
func (r *replicas) nudge() { _ = r.nc().Publish(nudgeSubject, []byte(r.name)) }

// reply says nothing if it cannot, which the asker reports.
func (r *replicas) reply(msg *nats.Msg) {
	var q question
	if json.Unmarshal(msg.Data, &q) != nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), askTimeout/2)
	defer cancel()
	a := r.answer(ctx, q)
	data, _ := json.Marshal(a)
	for int64(len(data)) > r.nc().MaxPayload() && a.shorten() {
		data, _ = json.Marshal(a)
	}
	_ = msg.Respond(data)
}

// shorten halves the list of resources, and reports whether there was one. Its count stays.
func (a *answer) shorten() bool {
	switch {
	case a.Poll != nil && len(a.Poll.Failing) > 0:
		a.Poll.Failing = a.Poll.Failing[:len(a.Poll.Failing)/2]
	case a.Push != nil && len(a.Push.Suspects) > len(a.Push.Parked):
		a.Push.Suspects = a.Push.Suspects[:len(a.Push.Suspects)/2]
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

func (r *replicas) ask(ctx context.Context, replica string, q question) (a answer) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	q.Exact = true
	if replica == r.name {
		return r.answer(ctx, q)
	}
	data, _ := json.Marshal(q) // strings cannot fail
	msg, err := r.nc().RequestWithContext(ctx, replicaSubject+replica, data)
	if err == nil {
		err = json.Unmarshal(msg.Data, &a)
	}
	if err != nil {
		return answer{Replica: replica, Error: fmt.Sprintf("replica %s does not answer; its work moves when its lease ends", replica)}
	}
	return a
}

// askOnlyThis leaves the other replicas' answers blank.
func (r *replicas) askOnlyThis(ctx context.Context, replica string, q question) answer {
	if replica != r.name {
		return answer{}
	}
	return r.answer(ctx, q)
}

// answer is blank, but for the replica, between two workers.
func (r *replicas) answer(ctx context.Context, q question) (a answer) {
	if w := r.workers.get(q.Job); w != nil {
		a = w.answer(ctx, q.Command)
		r.failures.date(&a, w.job.subscriber, w.job.collection)
		a.Silent = a.Poll != nil && !a.Poll.LastPoll.IsZero() && time.Since(a.Poll.LastPoll) > w.job.origin.MaxSilence()
	} else if public := r.current.Get().public; public != nil {
		a.Receive = public.receiver.Status(q.Received)
		if a.Receive != nil {
			a.Receive.Error = cmp.Or(a.Receive.Error, textOf(r.conn.CheckRoom()))
		}
		r.failures.date(&a, "", q.Received)
	}
	a.Replica = r.name
	// Whatever waits for the log says nothing by itself.
	if progress := r.conn.Progress(cmp.Or(q.Received, path.Base(q.Job))); progress != "" && a.Receive != nil {
		a.Receive.Error = progress
	} else if progress != "" {
		a.Error = progress
	}
	if q.Exact && a.Receive != nil && a.Receive.Error == "" {
		a.Inexact = r.readEnd(ctx, q.Received, &a.Receive.Log) != nil
	}
	return a
}

// readEnd leaves time for the answer to travel.
func (r *replicas) readEnd(ctx context.Context, collection string, into *bridge.Summary) error {
	ctx, cancel := context.WithTimeout(ctx, askTimeout/2)
	defer cancel()
	log, err := r.conn.Log(ctx, collection)
	if err != nil {
		return err
	}
	summary, err := log.Summary(ctx)
	if err == nil {
		*into = summary
	}
	return err
}

// textOf returns an error's text, or "" for nil.
func textOf(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
