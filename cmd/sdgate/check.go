package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/sdgate/sdgate/internal/config"
)

type checkCommand struct {
	Path string `arg:"" optional:"" help:"A file or folder to check in place of SDGATE_CONFIG."`
}

func (c checkCommand) Run() error {
	env, err := config.ParseEnv(os.Environ())
	if err != nil {
		return err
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
	return nil
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
