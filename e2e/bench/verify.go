package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"syscall"
	"time"

	"github.com/sdgate/sdgate/state"
)

// verifyCost compares a collection with its source's snapshot, as if a subscriber had exported that.
func verifyCost(t *trial) ([]figure, error) {
	small, smallUse, err := verifyOne(t, t.scaled(100_000))
	if err != nil {
		return nil, err
	}
	large, largeUse, err := verifyOne(t, t.scaled(1_000_000))
	work, baseline := fmt.Sprintf("verifying an export of %d", large.count), fmt.Sprintf("one of %d", small.count)
	return []figure{
		{"Time for " + work, baseline, large.took.Seconds() / small.took.Seconds(), target{atMost, 12, "×"}, fmt.Sprintf("%v against %v", large, small)},
		{"Peak RSS while " + work, baseline, largeUse.peak / smallUse.peak, target{atMost, 1.5, "×"}, fmt.Sprintf("%v against %v", largeUse, smallUse)},
	}, err
}

func verifyOne(t *trial, resources int) (pass, usage, error) {
	source, s := newSnapshotSource(t, resources), newSubscriber(t, resources)
	g := polling(t, source, []string{s.url})
	if _, _, err := g.loadAndStop(source, s); err != nil {
		return pass{}, usage{}, err
	}
	if err := g.start(); err != nil {
		return pass{}, usage{}, err
	}
	began := time.Now()
	export, err := t.client.Get(source.url + "/snapshot")
	if err != nil {
		return pass{}, usage{}, err
	}
	defer func() { _ = export.Body.Close() }()
	resp, err := t.client.Post(g.admin+"/api/v1/subscribers/s0/verify?dump=export.rdf", "application/rdf+xml", export.Body)
	if err != nil {
		return pass{}, usage{}, err
	}
	defer func() { _ = resp.Body.Close() }()
	err = expectEqual(resp, resources)
	took := time.Since(began)
	used, failed := g.stop(syscall.SIGTERM)
	return pass{resources, took}, used, cmp.Or(err, failed)
}

// expectEqual reads verify's answer, which is lines of progress and then one of results.
func expectEqual(answer *http.Response, resources int) error {
	lines, err := io.ReadAll(answer.Body)
	if err != nil {
		return err
	}
	lines = bytes.TrimSpace(lines)
	last := lines[bytes.LastIndexByte(lines, '\n')+1:]
	var end struct{ Results []state.Verification }
	if answer.StatusCode != http.StatusOK || json.Unmarshal(last, &end) != nil || len(end.Results) != 1 ||
		end.Results[0].Verdict != state.Equal || end.Results[0].Resources != resources {
		return fmt.Errorf("the export is not found equal: %s: %s", answer.Status, last)
	}
	return nil
}
