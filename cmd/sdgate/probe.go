package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sdgate/sdgate/internal/config"
	"github.com/sdgate/sdgate/internal/httpclient"
	"github.com/sdgate/sdgate/internal/iri"
	"github.com/sdgate/sdgate/internal/source"
)

func probeAll(ctx context.Context, env config.Env, cfg *config.Config) error {
	failed := 0
	for _, name := range slices.Sorted(maps.Keys(cfg.Collections)) {
		poll := cfg.Collections[name].Poll
		if poll == nil {
			continue
		}
		polled, err := sourceOf(env, poll)
		if err != nil {
			return err
		}
		fmt.Printf("\n%s: %s\n", name, iri.Public(poll.URL))
		if !printFindings(ctx, polled, "  ") {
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
	cfg, err := sourceOf(env, &config.Poll{Settings: httpclient.Settings{URL: address, Timeout: 30 * time.Second}})
	if err != nil {
		return err
	}
	choices, err := source.New(cfg).Choices(ctx)
	if err != nil {
		return err
	}
	fmt.Println("collections:")
	taken, failed := map[string]bool{}, 0
	for _, choice := range choices {
		if cfg.URL = choice.URL; !printFindings(ctx, cfg, "  # ") {
			failed++
		}
		literal := strings.ReplaceAll(iri.WithoutUser(choice.URL), "${", "$${") // or a source could name a secret
		fmt.Printf("  %s:\n    poll:\n      url: %+q\n", nameFor(choice, taken), literal)
		if u, _ := url.Parse(address); u.User != nil && isAt(choice.URL, u) {
			fmt.Printf("      auth:\n        basic:\n          username: %+q\n          password: ${env:SOURCE_PASSWORD}\n", u.User.Username())
		}
	}
	if failed > 0 {
		return fmt.Errorf("%s cannot be polled", count(failed, "collection"))
	}
	return nil
}

// isAt reports whether a link keeps to an origin, whose credentials no other may be given.
func isAt(link string, origin *url.URL) bool {
	u, err := url.Parse(link)
	return err == nil && u.Scheme == origin.Scheme && strings.EqualFold(u.Host, origin.Host)
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// nameFor makes a name from a collection's title or address.
func nameFor(choice source.Choice, taken map[string]bool) string {
	words := notInName.ReplaceAllString(strings.ToLower(cmp.Or(choice.Title, path.Base(iri.Public(choice.URL)))), "-")
	stem := cmp.Or(strings.Trim(words[:min(len(words), 50)], "-"), "collection")
	name := stem
	for n := 2; taken[name] || name == "null"; n++ {
		name = fmt.Sprintf("%s-%d", stem, n)
	}
	taken[name] = true
	return name
}

func sourceOf(env config.Env, p *config.Poll) (source.Config, error) {
	client, err := httpclient.New(p.Settings, 1, p.AllowHosts)
	if err != nil {
		return source.Config{}, err
	}
	return source.Config{
		URL: client.URL, Select: p.Collection, Types: p.Types, Client: client.Client, Timeout: p.Timeout, Redact: client.Redact,
		NotFoundDeletes: p.NotFound == "delete", MaxPageBytes: env.MaxPageBytes, MaxXMLDepth: env.MaxXMLDepth,
	}, nil
}

func printFindings(ctx context.Context, cfg source.Config, margin string) (ok bool) {
	t := newTable()
	f, err := source.New(cfg).Probe(ctx)
	if err != nil {
		t.row(margin+"error", err.Error())
	} else {
		t.row(margin+"dialect", f.Dialect)
		t.row(margin+"formats", cmp.Or(strings.Join(f.Formats, ", "), "none stated"))
		t.row(margin+"fragment", f.Fragment)
		t.row(margin+"snapshot", f.Snapshot)
		t.row(margin+"since", f.Since)
	}
	fmt.Print(t)
	return err == nil
}
