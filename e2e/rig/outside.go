package rig

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sdgate/sdgate/internal/sdtest"
)

// BuildOutside builds a main.go in a module of its own, which can import only what is public.
// It returns the program's path.
func BuildOutside(t testing.TB, code string) string {
	t.Helper()
	home := t.TempDir()
	goCommand := func(dir string, args ...string) string {
		command := exec.Command("go", args...)
		command.Dir, command.Stderr = dir, os.Stderr
		out, err := command.Output()
		sdtest.Must(t, err)
		return strings.TrimSpace(string(out))
	}
	sdtest.Must(t, os.WriteFile(filepath.Join(home, "main.go"), []byte(code), 0o600))
	goCommand(home, "mod", "init", "example.org/outside")
	goCommand(home, "work", "init", ".", filepath.Dir(goCommand(".", "env", "GOMOD")))
	goCommand(home, "build", "-ldflags=-s", "-o", "program", ".")
	return filepath.Join(home, "program")
}
