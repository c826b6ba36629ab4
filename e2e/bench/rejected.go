package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"
)

// behindRejected pushes resources that the subscriber refuses without naming them, and then one that it takes.
func behindRejected(t *trial) ([]figure, error) {
	bad := t.scaled(500)
	var requests atomic.Int64
	var arrived atomic.Pointer[time.Time]
	url := t.serve(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a cut one is refused
		if arrived.Load() == nil {
			requests.Add(1)
		}
		if first, _, _ := readEntry(body); first != bad {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		arrived.CompareAndSwap(nil, new(time.Now()))
	})
	g := &gateway{t: t, origin: "receive: {anonymous: true}", subscribers: []string{url}}
	if err := g.start(); err != nil {
		return nil, err
	}
	feed := []byte(openFeed)
	for n := range bad + 1 {
		feed = appendPushed(feed, n, 1)
	}
	start := time.Now()
	if err := t.post(g.public+"/push/"+collection, append(feed, closeFeed...)); err != nil {
		return nil, g.explain(err)
	}
	if err := t.await(5*time.Minute, func() error {
		if arrived.Load() == nil {
			return errors.New("the good change has not come")
		}
		return nil
	}); err != nil {
		return nil, g.explain(err)
	}
	return []figure{{
		fmt.Sprintf("Time until a good change behind %d rejected ones arrives", bad), "",
		arrived.Load().Sub(start).Seconds(), target{atMost, 30, " s"}, fmt.Sprint(requests.Load(), " requests"),
	}}, nil
}
