package main

import (
	"context"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"time"

	"github.com/sdgate/sdgate/internal/config"
	"github.com/sdgate/sdgate/internal/demo"
)

type demoCommand struct {
	For time.Duration `help:"Stop after this long. The default is to run until interrupted."`
}

const demoConfig = `collections:
  stations:
    poll: {url: %q, interval: 500ms}
  public:
    view: {of: stations, omit: ["http://example.org/weather#doorCode"]}
    serve: {anonymous: true}
subscribers:
  printer:
    url: %q
    collections: [public]
    format: json
    context: {"@vocab": "http://example.org/weather#"}
    rate: 5/s
`

func (c demoCommand) Run(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if c.For > 0 {
		time.AfterFunc(c.For, stop)
	}
	dir, err := os.MkdirTemp("", "sdgate-demo-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()

	stations := demo.NewSource()
	source, subscriber := httptest.NewServer(stations), httptest.NewServer(demo.Printer(os.Stdout))
	defer source.Close()
	defer subscriber.Close()
	go stations.Run(ctx)

	// The demo takes nothing from the real environment, so it cannot touch a real gateway.
	file := filepath.Join(dir, "sdgate.yaml")
	if err := os.WriteFile(file, fmt.Appendf(nil, demoConfig, source.URL, subscriber.URL), 0o600); err != nil {
		return err
	}
	env, err := config.ParseEnv([]string{
		"SDGATE_CONFIG=" + file, "SDGATE_DATA_DIR=" + dir, "SDGATE_LISTEN=127.0.0.1:0", "SDGATE_ADMIN_LISTEN=127.0.0.1:0",
	})
	if err != nil {
		return err
	}
	ports, err := listen(env)
	if err != nil {
		return err
	}

	fmt.Printf("source      %s\nsubscriber  %s\npull feeds  http://%s/sdshare\nstatus page http://%s/\n\n",
		source.URL, subscriber.URL, ports.public.Addr(), ports.admin.Addr())
	fmt.Printf(demoConfig+"\n", source.URL, subscriber.URL)
	fmt.Print("The source changes every second, and the view hides its door codes.\nThis is what the subscriber is sent; Ctrl-C stops.\n\n")
	return run(ctx, env, ports, slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})))
}
