package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/sdgate/sdgate/internal/admin"
	"github.com/sdgate/sdgate/internal/httpclient"
)

// client is how a command reaches a running gateway.
type client struct {
	Admin string `env:"SDGATE_ADMIN_LISTEN" default:"127.0.0.1:9090" placeholder:"ADDRESS" help:"The gateway's admin port, as host:port or a URL."`
}

// unreachable has an exit code of its own, so that a script can tell it from bad health.
func unreachable(cause error) error { return exitError{2, cause} }

func (c client) base() string {
	address := strings.TrimSpace(c.Admin)
	if strings.Contains(address, "://") {
		return strings.TrimSuffix(address, "/")
	}
	// A gateway that listens on every interface listens on loopback.
	if host, port, err := net.SplitHostPort(address); err == nil && (host == "" || net.ParseIP(host).IsUnspecified()) {
		address = net.JoinHostPort("127.0.0.1", port)
	}
	return "http://" + address
}

// send returns a response only if it is a 200. Close its body after use.
func (c client) send(ctx context.Context, method, path string, query url.Values, body io.Reader) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, c.base()+"/api/v1/"+path+"?"+query.Encode(), body)
	if err != nil {
		return nil, fmt.Errorf("--admin: %w", httpclient.Cause(err))
	}
	if token := strings.TrimSpace(os.Getenv("SDGATE_ADMIN_TOKEN")); token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, unreachable(fmt.Errorf("no gateway answers at %s; set --admin or SDGATE_ADMIN_LISTEN: %w", req.URL.Host, httpclient.Cause(err)))
	} else if resp.StatusCode == http.StatusOK {
		return resp, nil
	}
	defer func() { _ = resp.Body.Close() }()
	var refusal admin.Reply
	if json.NewDecoder(resp.Body).Decode(&refusal) == nil && refusal.Error != "" {
		return nil, errors.New(plain(refusal.Error))
	}
	return nil, notGateway(resp)
}

func notGateway(resp *http.Response) error {
	return unreachable(fmt.Errorf("%s answers %s, and not as sdgate's admin port does", resp.Request.URL.Host, plain(resp.Status)))
}

func call[T admin.Answer](ctx context.Context, c client, method, path string, query url.Values) (answer T, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	resp, err := c.send(ctx, method, path, query, nil)
	if err != nil {
		return answer, err
	}
	defer func() { _ = resp.Body.Close() }()
	if json.NewDecoder(resp.Body).Decode(&answer) != nil {
		return answer, notGateway(resp)
	}
	return answer, nil
}

// act asks for an action on a subscriber or a collection, and prints what came of it.
func (c client) act(ctx context.Context, method, kind, name, action string, query url.Values) error {
	reply, err := call[admin.Reply](ctx, c, method, strings.TrimSuffix(kind+"/"+url.PathEscape(name)+"/"+action, "/"), query)
	if err == nil {
		fmt.Println(plain(reply.Message))
	}
	return err
}
