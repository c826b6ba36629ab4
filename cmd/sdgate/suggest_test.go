package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sdgate/sdgate/internal/config"
	"github.com/sdgate/sdgate/internal/sdtest"
)

const oneStatement = "<urn:a> <urn:p> <urn:b> .\n"

var likeReferences = []string{"a${b", "${env:HOME}", "a$${b}", "a${b${c}", "${a}${b}"}

func writeFile(t *testing.T, name, content string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), name)
	sdtest.Must(t, os.WriteFile(file, []byte(content), 0o600))
	return file
}

// checkOutput returns a file with what sdgate check prints.
func checkOutput(t *testing.T, path string) string {
	t.Helper()
	t.Setenv("SDGATE_DATA_DIR", t.TempDir())
	file, err := os.Create(filepath.Join(t.TempDir(), "sdgate.yaml"))
	sdtest.Must(t, err)
	stdout := os.Stdout
	os.Stdout = file
	err = checkCommand{Path: path}.Run(t.Context())
	os.Stdout = stdout
	sdtest.Must(t, file.Close())
	sdtest.Must(t, err)
	return file.Name()
}

// suggested loads what sdgate check prints for an export called all.
func suggested(t *testing.T, address string) config.Collection {
	t.Helper()
	cfg := config.NewLoader(config.Env{Config: checkOutput(t, address)}).Load()
	sdtest.Must(t, cfg.Err())
	return cfg.Collections["all"]
}

func TestSuggestionKeepsTextThatLooksLikeAReference(t *testing.T) {
	export := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, oneStatement) }))
	defer export.Close()
	t.Setenv("SOURCE_PASSWORD", "secret")

	for _, text := range likeReferences {
		t.Run(text, func(t *testing.T) {
			address := export.URL + "/all.nt?q=" + text
			dump := suggested(t, strings.Replace(address, "://", "://"+url.UserPassword(text, "secret").String()+"@", 1)).Dump
			if dump.Auth.Basic.Username != text || dump.URL != address {
				t.Errorf("the username is %q and the URL %q, want %q and %q", dump.Auth.Basic.Username, dump.URL, text, address)
			}

			file := writeFile(t, "all."+text+".csv", "id,"+text+"\n1,x\n")
			table := suggested(t, file)
			if _, listed := table.Table.Columns[text]; table.Dump.File != file || !listed {
				t.Errorf("the file is %q and the columns %v, want %q and %q", table.Dump.File, table.Table.Columns, file, text)
			}
		})
	}
}

func TestSuggestionLoadsThoughTheExportHasAReplacementCharacter(t *testing.T) {
	file := writeFile(t, "all.csv", "id,navn\uFFFD\n1,Bj\uFFFDrn\n")
	if _, listed := suggested(t, file).Table.Columns["navn\uFFFD"]; !listed {
		t.Error("the column is not listed")
	}
}

func TestCheckTellsAConfigurationFromAnExportWhenBothEndInTxt(t *testing.T) {
	printed, err := os.ReadFile(checkOutput(t, writeFile(t, "sdgate.yaml.txt", "# orders\ncollections:\n  orders:\n    receive: {anonymous: true}\n")))
	sdtest.Must(t, err)
	if want := "ok: 1 collection, 0 subscribers\n"; string(printed) != want {
		t.Errorf("it printed %q, want %q", printed, want)
	}
	if suggested(t, writeFile(t, "all.txt", "collections\tid\nbooks\t1\n")).Table == nil {
		t.Error("the export is not taken for a table")
	}
}

func TestSuggestedLoginWorksWithNoUsername(t *testing.T) {
	export := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "" || password != "secret" {
			config.Challenge(w)
			return
		}
		_, _ = io.WriteString(w, oneStatement)
	}))
	defer export.Close()
	t.Setenv("SOURCE_PASSWORD", "secret")

	file := checkOutput(t, strings.Replace(export.URL, "://", "://:secret@", 1)+"/all.nt")
	printed, err := os.ReadFile(file)
	sdtest.Must(t, err)
	if strings.Contains(string(printed), "secret") {
		t.Errorf("the password is printed:\n%s", printed)
	}
	sdtest.Must(t, checkCommand{Path: file, Probe: true}.Run(t.Context()))
}
