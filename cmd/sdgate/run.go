package main

import (
	"context"
	"log/slog"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/sdgate/sdgate/internal/admin"
	"github.com/sdgate/sdgate/internal/config"
	"github.com/sdgate/sdgate/internal/gateway"
)

type runCommand struct{}

func (runCommand) Run(ctx context.Context) error {
	env, err := config.ParseEnv(os.Environ())
	if err != nil {
		return err
	}
	tuneMemory()

	ports, err := listen(env)
	if err != nil {
		return err
	}
	return run(ctx, env, ports, newLogger(env))
}

func run(ctx context.Context, env config.Env, ports ports, logger *slog.Logger) error {
	defer ports.close()
	g, err := gateway.New(env, logger)
	if err != nil {
		return err
	}
	defer g.Close()

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return g.Run(ctx) })
	group.Go(func() error { return serve(ctx, ports.admin, admin.Handler(g, env, version()), logger) })
	started := logger.With("version", version(), "admin", ports.admin.Addr().String())
	if ports.public != nil {
		group.Go(func() error { return serve(ctx, ports.public, g, logger) })
		started = started.With("listen", ports.public.Addr().String())
	}
	started.Info("sdgate started")
	if err := group.Wait(); err != nil {
		return err
	}
	logger.Info("sdgate stopped")
	return nil
}

func newLogger(env config.Env) *slog.Logger {
	options := &slog.HandlerOptions{Level: env.LogLevel}
	if env.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, options))
}
