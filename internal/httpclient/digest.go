package httpclient

import (
	"net/http"

	"github.com/icholy/digest"
)

// digestLogin answers a digest challenge.
type digestLogin struct{ transport *digest.Transport }

func newDigestLogin(user Basic, transport http.RoundTripper) digestLogin {
	return digestLogin{&digest.Transport{Username: user.Username, Password: user.Password, Transport: transport}}
}

// RoundTrip gives a 401 no body, since the library has closed that of one with no such challenge.
func (d digestLogin) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := d.transport.RoundTrip(req)
	if err == nil && resp.StatusCode == http.StatusUnauthorized {
		_ = resp.Body.Close()
		resp.Body, resp.ContentLength = http.NoBody, 0
	}
	return resp, err
}
