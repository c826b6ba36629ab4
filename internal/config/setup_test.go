package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sdgate/sdgate/internal/config"
	"github.com/sdgate/sdgate/internal/sdtest"
)

// folder is a configuration folder with its loader.
type folder struct {
	*config.Loader
	t   *testing.T
	dir string
}

func newFolder(t *testing.T) *folder {
	dir := t.TempDir()
	return &folder{config.NewLoader(config.Env{Config: dir}), t, dir}
}

func (f *folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f *folder) write(name, content string) {
	f.t.Helper()
	sdtest.Must(f.t, os.MkdirAll(filepath.Dir(f.path(name)), 0o700))
	sdtest.Must(f.t, os.WriteFile(f.path(name), []byte(content), 0o600))
}

// problems returns them a line each, without the folder's path.
func (f *folder) problems(cfg *config.Config) string {
	if cfg.Err() == nil {
		return ""
	}
	return strings.ReplaceAll(cfg.Err().Error(), f.dir+string(filepath.Separator), "")
}

// load reads one file, and returns the problems too.
func load(t *testing.T, content string) (*config.Config, string) {
	t.Helper()
	f := newFolder(t)
	f.write("a.yaml", content)
	cfg := f.Load()
	return cfg, f.problems(cfg)
}

// withSubscriber returns a file whose subscriber s has further lines, from line 7.
func withSubscriber(lines ...string) string {
	return "collections:\n  things: {poll: {url: http://source.example/}}\nsubscribers:\n  s:\n    url: http://s.example/\n    collections: [things]\n    " +
		strings.Join(lines, "\n    ") + "\n"
}

func expectText(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("got %.300q, want %q in it", got, want)
		}
	}
}

// secret stands wherever a test puts something that may not be shown.
const secret = "hunter2"

func expectNoSecret(t *testing.T, text string) {
	t.Helper()
	if strings.Contains(strings.ToLower(text), secret) {
		t.Errorf("the secret is in %q", text)
	}
}
