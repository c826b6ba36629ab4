package main

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"syscall"
	"time"
)

const meterTable = `receive: {anonymous: true}, table: {resource: "http://example.org/meter/{id}", type: "http://example.org/ns#Meter", ` +
	`vocabulary: "http://example.org/ns#", columns: {owner: {link: "http://example.org/customer/{owner}"}, installed: {datatype: date}, reading: {datatype: decimal}}}`

// meters returns a table in which so many rows, spread all over, have a second reading.
func meters(rows, changed int) []byte {
	table := []byte("id;owner;installed;reading;address\n")
	for n := range rows {
		reading := n
		if changed > 0 && n%(rows/changed) == 0 && n/(rows/changed) < changed {
			reading++
		}
		table = fmt.Appendf(table, "%07d;%d;%d.12.2024;%d,5;Storgata %[2]d\n", n, n/3, 1+n%28, reading)
	}
	return table
}

// tableRun is a gateway that takes tables, with a subscriber that counts its entries.
type tableRun struct {
	*gateway
	entries atomic.Int64
}

func startTableRun(t *trial) (*tableRun, error) {
	r := &tableRun{}
	url := t.serve(func(_ http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body) // a cut one shows in the count
		r.entries.Add(int64(bytes.Count(body, []byte("</entry>"))))
	})
	r.gateway = &gateway{t: t, origin: meterTable, subscribers: []string{url}}
	return r, r.start()
}

// put times a table until all that comes of it is delivered, and counts those entries.
func (r *tableRun) put(table []byte) (pass, error) {
	before, start := r.entries.Load(), time.Now()
	req, err := http.NewRequestWithContext(r.t.ctx, http.MethodPut, r.public+"/push/"+collection, bytes.NewReader(table))
	if err != nil {
		return pass{}, err
	}
	resp, err := r.t.client.Do(req)
	if err != nil {
		return pass{}, r.explain(err)
	}
	defer func() { _ = resp.Body.Close() }()
	if answer, _ := io.ReadAll(resp.Body); resp.StatusCode != http.StatusOK {
		return pass{}, fmt.Errorf("the PUT gave %s: %s", resp.Status, answer)
	}
	err = r.t.await(10*time.Minute, r.idle)
	return pass{int(r.entries.Load() - before), time.Since(start)}, r.explain(err)
}

func largeTable(t *trial) ([]figure, error) {
	tenth := max(t.scaled(100_000), 100)
	var loads [2]pass
	var r *tableRun
	for i, rows := range []int{tenth, 10 * tenth} {
		var err error
		r, err = startTableRun(t)
		if err != nil {
			return nil, err
		}
		loads[i], err = r.put(meters(rows, 0))
		if err != nil || loads[i].count != rows {
			return nil, cmp.Or(err, fmt.Errorf("%d rows gave %d entries", rows, loads[i].count))
		}
	}
	second, err := r.put(meters(10*tenth, 100))
	if err != nil || second.count < 100 {
		return nil, cmp.Or(err, fmt.Errorf("100 changed rows gave %d entries", second.count))
	}
	used, err := r.stop(syscall.SIGTERM)
	return []figure{
		{
			fmt.Sprintf("Time to load and deliver a table of %d rows", 10*tenth), fmt.Sprint("one of ", tenth),
			loads[1].took.Seconds() / loads[0].took.Seconds(), target{atMost, 12, "×"}, fmt.Sprintf("%v against %v", loads[1], loads[0]),
		},
		{"Entries sent for a second one with 100 changed rows", "", float64(second.count), target{atMost, 100, ""}, fmt.Sprintf("in %.1f s", second.took.Seconds())},
		{"Peak RSS through both", "", used.peak, target{atMost, 512, " MiB"}, used.String()},
	}, err
}
