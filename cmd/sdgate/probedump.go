package main

import (
	"context"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sdgate/sdgate/internal/config"
	"github.com/sdgate/sdgate/internal/iri"
	"github.com/sdgate/sdgate/internal/origin/dump"
	"github.com/sdgate/sdgate/internal/sdshare"
)

// isExportFile tells an export from a configuration, by its name.
func isExportFile(name string) bool {
	return sdshare.TypeOfName(name) != "" || slices.Contains([]string{".txt", ".tab", ".gz", ".zip", ".xlsx", ".xls", ".ods"}, strings.ToLower(path.Ext(name)))
}

// probeDump prints a configuration file for an export, with the findings as comments. It prints
// nothing if it learns nothing.
func probeDump(ctx context.Context, env config.Env, address string) (printed bool, err error) {
	settings, key := &dump.Settings{URL: address}, "url: "+quoted(iri.WithoutUser(address))
	if !strings.Contains(address, "://") {
		absolute, err := filepath.Abs(address)
		if err != nil {
			return false, err
		}
		settings, key = &dump.Settings{File: address}, "file: "+quoted(absolute)
	}
	stem, _, _ := strings.Cut(path.Base(filepath.ToSlash(settings.Source())), ".")
	name := nameFor(stem, map[string]bool{})
	table, columns, findings, err := settings.Suggest(ctx, env.Limits(), name)
	if table == nil && findings == nil {
		return false, err
	}

	fmt.Println("collections:")
	printFindings("  # ", findings, err)
	fmt.Printf("  %s:\n    dump:\n      %s\n", name, key)
	if u, _ := url.Parse(settings.URL); u.User != nil {
		printLogin(u)
	}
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

// quoted writes a value so that it cannot name a secret.
func quoted(text string) string { return fmt.Sprintf("%+q", strings.ReplaceAll(text, "${", "$${")) }

func printLogin(u *url.URL) {
	fmt.Printf("      auth:\n        basic:\n          username: %+q\n          password: ${env:SOURCE_PASSWORD}\n", u.User.Username())
}
