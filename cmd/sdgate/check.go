package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/sdgate/sdgate/internal/config"
	"github.com/sdgate/sdgate/internal/origin"
)

type checkCommand struct {
	Path  string `arg:"" optional:"" help:"A file or folder to check in place of SDGATE_CONFIG. Or a source's URL or an export's file, to print a configuration for."`
	Probe bool   `help:"Also contact each source, and report what it offers."`
}

func (c checkCommand) Run(ctx context.Context) error {
	env, err := config.ParseEnv(os.Environ())
	if err != nil {
		return err
	}
	switch {
	case strings.Contains(c.Path, "://"):
		return suggestForURL(ctx, env, c.Path)
	case isExportFile(c.Path):
		_, err := suggestDump(ctx, env, c.Path)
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
	if c.Probe {
		return probeAll(ctx, env, cfg)
	}
	return nil
}

func probeAll(ctx context.Context, env config.Env, cfg *config.Config) error {
	failed := 0
	for _, name := range slices.Sorted(maps.Keys(cfg.Collections)) {
		o := cfg.Collections[name].Origin()
		if o == nil {
			continue
		}
		fmt.Printf("\n%s: %s\n", name, o.Source())
		limits := env.Limits()
		limits.Export = cfg.Collections[name].Exports(limits.Export)
		findings, err := o.Probe(ctx, limits)
		fmt.Print(describeFindings("  ", findings, err))
		if err != nil {
			failed++
		}
	}
	if failed > 0 {
		return fmt.Errorf("%s cannot be polled", count(failed, "source"))
	}
	return nil
}

func describeFindings(margin string, findings []origin.Finding, err error) string {
	t := &table{}
	for _, f := range findings {
		t.row(margin+f.Label, f.Text)
	}
	if err != nil {
		t.row(margin+"error", err.Error())
	}
	return t.String()
}
