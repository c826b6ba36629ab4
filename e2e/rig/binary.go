// Package rig drives the built sdgate binary from tests and benchmarks, as an operator
// would: by its environment, its files, its admin port and signals.
package rig

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sdgate/sdgate/internal/sdtest"
)

var binaryDir string

// Main runs a package's tests and then removes the binary. Call it from TestMain.
func Main(m *testing.M) {
	var err error
	binaryDir, err = os.MkdirTemp("", "sdgate-e2e-")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(binaryDir) }()
	m.Run()
}

// MainParallel is Main for tests that mostly wait, so that more may run at once than there are
// cores. The flag -parallel still wins.
func MainParallel(m *testing.M, atOnce int) {
	sdtest.RunAtOnce(atOnce)
	Main(m)
}

// Binary returns the path of sdgate, which is built once for each test process. It has the
// race detector if the tests have.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

var build = sync.OnceValues(func() (string, error) {
	if binaryDir == "" {
		return "", errors.New("call rig.Main from TestMain")
	}
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("find the module: %w", err)
	}
	module, path := filepath.Dir(strings.TrimSpace(string(goMod))), filepath.Join(binaryDir, "sdgate")

	// This is a build, but "go run" keeps what it links, so the packages of tests need not each link it.
	cmd := exec.Command("go", "run", "-exec=cp", "-buildvcs=false", "-ldflags=-s", fmt.Sprint("-race=", hasRaceDetector()), "./cmd/sdgate", path)
	cmd.Dir = module
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build sdgate: %w\n%s", err, out)
	}
	return path, dependOn(module)
})

func hasRaceDetector() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// dependOn lists every folder of the module. A cached test result lasts only while the
// folders that the test listed are unchanged, so any edit of the product runs the tests again.
func dependOn(module string) error {
	return filepath.WalkDir(module, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && path != module && entry.IsDir() && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		return err
	})
}
