package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sdgate/sdgate/internal/config"
	"github.com/sdgate/sdgate/internal/httpclient"
	"github.com/sdgate/sdgate/internal/iri"
	"github.com/sdgate/sdgate/internal/origin"
	"github.com/sdgate/sdgate/internal/origin/dump"
	"github.com/sdgate/sdgate/internal/origin/poll"
	"github.com/sdgate/sdgate/internal/sdshare"
	"github.com/sdgate/sdgate/internal/source"
)

// suggestForURL prints a configuration file, with the findings as comments.
func suggestForURL(ctx context.Context, env config.Env, address string) error {
	settings := poll.Settings{Settings: httpclient.Settings{URL: address, Timeout: 30 * time.Second}}
	cfg, err := settings.SourceConfig(env.Limits())
	if err != nil {
		return err
	}
	choices, err := source.New(cfg).Choices(ctx)
	if err != nil {
		// It is no SDShare feed, and may be an export.
		if printed, asDump := suggestDump(ctx, env, address); printed || hasExportName(iri.Public(address)) && path.Ext(iri.Public(address)) != ".xml" {
			return asDump
		}
		return err
	}
	fmt.Println("collections:")
	taken, failed := map[string]bool{}, 0
	for _, choice := range choices {
		cfg.URL = choice.URL
		findings, err := poll.Findings(ctx, cfg)
		printComments(findings, err)
		if err != nil {
			failed++
		}
		name := nameFor(cmp.Or(choice.Title, path.Base(iri.Public(choice.URL))), taken)
		fmt.Printf("  %s:\n    poll:\n%s", name, urlKeys(choice.URL, address))
	}
	if failed > 0 {
		return fmt.Errorf("%s cannot be polled", count(failed, "collection"))
	}
	return nil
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

// hasExportName reports whether a path ends as that of an export does.
func hasExportName(name string) bool {
	return sdshare.TypeOfName(name) != "" || slices.Contains([]string{".txt", ".tab", ".gz", ".zip", ".xlsx", ".xls", ".ods"}, strings.ToLower(path.Ext(name)))
}

var sectionStart = regexp.MustCompile(`(?im)^\x{FEFF}?(collections|subscribers):\s`)

// isExportFile tells an export from a configuration, which an editor may have saved as .txt.
func isExportFile(name string) bool {
	if !strings.EqualFold(filepath.Ext(name), ".txt") {
		return hasExportName(name)
	}
	file, err := os.Open(name)
	if err != nil {
		return true // reading it will tell what is wrong
	}
	defer func() { _ = file.Close() }()
	return !sectionStart.MatchReader(bufio.NewReader(io.LimitReader(file, 64<<10)))
}

// suggestDump prints a configuration file for an export, with the findings as comments. It prints
// nothing if it learns nothing.
func suggestDump(ctx context.Context, env config.Env, address string) (printed bool, err error) {
	settings, keys := &dump.Settings{URL: address}, urlKeys(address, address)
	if !strings.Contains(address, "://") {
		absolute, err := filepath.Abs(address)
		if err != nil {
			return false, err
		}
		settings, keys = &dump.Settings{File: address}, "      file: "+quoted(absolute)+"\n"
	}
	stem, _, _ := strings.Cut(path.Base(filepath.ToSlash(settings.Source())), ".")
	name := nameFor(stem, map[string]bool{})
	table, columns, findings, err := settings.Suggest(ctx, env.Limits(), name)
	if table == nil && findings == nil {
		return false, err
	}

	fmt.Println("collections:")
	printComments(findings, err)
	fmt.Printf("  %s:\n    dump:\n%s", name, keys)
	if table != nil {
		fmt.Printf("    table:\n      resource: %s\n      vocabulary: %s\n", quoted(table.Resource), quoted(table.Vocabulary))
		heading := "      columns: # each may have a property, and a datatype, a link or a language; or skip: true\n"
		for _, column := range columns {
			if column != "" && !strings.Contains(table.Resource, "{"+column+"}") {
				fmt.Printf("%s        %+q: {}\n", heading, column)
				heading = ""
			}
		}
	}
	return true, err
}

// quoted writes a value so that it cannot name a secret. A key is never expanded, and needs only %+q.
func quoted(text string) string { return fmt.Sprintf("%+q", config.Escape(text)) }

// printComments spells out U+FFFD, since a configuration that holds one is refused as not UTF-8.
func printComments(findings []origin.Finding, err error) {
	fmt.Print(strings.ReplaceAll(describeFindings("  # ", findings, err), "\uFFFD", `\ufffd`))
}

// urlKeys writes the url of a link, with the login of the address that led to it.
func urlKeys(link, address string) string {
	const password = "${env:SOURCE_PASSWORD}"
	value := quoted(iri.WithoutUser(link))
	switch user := loginFor(link, address); {
	case user == nil:
	case user.Username() == "": // which auth.basic does not take
		value = strings.Replace(value, "://", "://:"+password+"@", 1) + " # percent-encode the password"
	default:
		value += "\n      auth:\n        basic:\n          username: " + quoted(user.Username()) + "\n          password: " + password
	}
	return "      url: " + value + "\n"
}

// loginFor returns nil if the link leads to another scheme or host, which may not be given the credentials.
func loginFor(link, address string) *url.Userinfo {
	to, badLink := url.Parse(link)
	home, badAddress := url.Parse(address)
	if badLink != nil || badAddress != nil || to.Scheme != home.Scheme || !strings.EqualFold(to.Host, home.Host) {
		return nil
	}
	return home.User
}
