package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sdgate/sdgate/internal/config"
	"github.com/sdgate/sdgate/internal/httpclient"
	"github.com/sdgate/sdgate/internal/iri"
	"github.com/sdgate/sdgate/internal/origin"
	"github.com/sdgate/sdgate/internal/origin/poll"
	"github.com/sdgate/sdgate/internal/source"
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
	if isExportFile(c.Path) && !strings.Contains(c.Path, "://") {
		_, err := probeDump(ctx, env, c.Path)
		return err
	} else if strings.Contains(c.Path, "://") {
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
		printFindings("  ", findings, err)
		if err != nil {
			failed++
		}
	}
	if failed > 0 {
		return fmt.Errorf("%s cannot be polled", count(failed, "source"))
	}
	return nil
}

// probeURL prints a configuration file, with the findings as comments.
func probeURL(ctx context.Context, env config.Env, address string) error {
	settings := poll.Settings{Settings: httpclient.Settings{URL: address, Timeout: 30 * time.Second}}
	cfg, err := settings.SourceConfig(env.Limits())
	if err != nil {
		return err
	}
	choices, err := source.New(cfg).Choices(ctx)
	if err != nil {
		// It is no SDShare feed, and may be an export.
		if printed, asDump := probeDump(ctx, env, address); printed || isExportFile(iri.Public(address)) && path.Ext(iri.Public(address)) != ".xml" {
			return asDump
		}
		return err
	}
	fmt.Println("collections:")
	taken, failed := map[string]bool{}, 0
	for _, choice := range choices {
		cfg.URL = choice.URL
		findings, err := poll.Findings(ctx, cfg)
		printFindings("  # ", findings, err)
		if err != nil {
			failed++
		}
		name := nameFor(cmp.Or(choice.Title, path.Base(iri.Public(choice.URL))), taken)
		fmt.Printf("  %s:\n    poll:\n      url: %s\n", name, quoted(iri.WithoutUser(choice.URL)))
		if u, _ := url.Parse(address); u.User != nil && isAt(choice.URL, u) {
			printLogin(u)
		}
	}
	if failed > 0 {
		return fmt.Errorf("%s cannot be polled", count(failed, "collection"))
	}
	return nil
}

// isAt reports whether a link keeps to an origin, whose credentials no other may be given.
func isAt(link string, home *url.URL) bool {
	u, err := url.Parse(link)
	return err == nil && u.Scheme == home.Scheme && strings.EqualFold(u.Host, home.Host)
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// nameFor makes a name from a collection's title or address.
func nameFor(title string, taken map[string]bool) string {
	words := notInName.ReplaceAllString(strings.ToLower(title), "-")
	stem := cmp.Or(strings.Trim(words[:min(len(words), 50)], "-"), "collection")
	name := stem
	for n := 2; taken[name] || name == "null"; n++ {
		name = fmt.Sprintf("%s-%d", stem, n)
	}
	taken[name] = true
	return name
}

func printFindings(margin string, findings []origin.Finding, err error) {
	t := &table{}
	for _, f := range findings {
		t.row(margin+f.Label, f.Text)
	}
	if err != nil {
		t.row(margin+"error", err.Error())
	}
	fmt.Print(t)
}
