package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/sdgate/sdgate/internal/config"
)

type checkCommand struct {
	Path  string `arg:"" optional:"" help:"A file or folder to check in place of SDGATE_CONFIG. Or a source's URL, to print a configuration for."`
	Probe bool   `help:"Also contact each source, and report what it offers."`
}

func (c checkCommand) Run(ctx context.Context) error {
	env, err := config.ParseEnv(os.Environ())
	if err != nil {
		return err
	}
	if strings.Contains(c.Path, "://") {
		return probeURL(ctx, env, c.Path)
	}
	env.Config = cmp.Or(c.Path, env.Config)
	cfg := config.NewLoader(env).Load()
	if err := cfg.Err(); err != nil {
		return fmt.Errorf("the configuration has %s:\n%w", count(len(cfg.Problems), "problem"), err)
	}
	if len(cfg.Collections)+len(cfg.Subscribers) == 0 {
		return errors.New("there is nothing to check; write sdgate.yaml, or set SDGATE_CONFIG or SDGATE_SOURCES")
	}
	fmt.Printf("ok: %s, %s\n", count(len(cfg.Collections), "collection"), count(len(cfg.Subscribers), "subscriber"))
	if c.Probe {
		return probeAll(ctx, env, cfg)
	}
	return nil
}
