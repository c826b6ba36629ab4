package main

import (
	"bytes"
	"fmt"
	"net/http"
)

func (t *trial) get(url string) ([]byte, error) { return t.request(http.MethodGet, url, nil) }

func (t *trial) post(url string, feed []byte) error {
	_, err := t.request(http.MethodPost, url, feed)
	return err
}

// request fails on any answer but a 200.
func (t *trial) request(method, url string, feed []byte) ([]byte, error) {
	req, err := http.NewRequestWithContext(t.ctx, method, url, bytes.NewReader(feed))
	if err != nil {
		return nil, err
	}
	if feed != nil {
		req.Header.Set("Content-Type", atomType)
	}
	resp, err := t.client.Do(req)
	if err != nil {
		return nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	body := bytes.NewBuffer(make([]byte, 0, resp.ContentLength+bytes.MinRead))
	_, err = body.ReadFrom(resp.Body)
	if err == nil && resp.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s %s: %s: %s", method, url, resp.Status, body)
	}
	return body.Bytes(), err
}
