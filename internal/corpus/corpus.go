// Package corpus gives tests the third-party data and the outside tools that they check
// sdgate against. Without SDGATE_TEST_DATA such a test is skipped, so that the tests need
// only Go. With it, whatever is missing is a failure.
package corpus

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// File returns the path of a file or folder of the test data, such as "rdf/dcat3.rdf".
func File(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(root(t), filepath.FromSlash(name))
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("SDGATE_TEST_DATA lacks %s: %v", name, err)
	}
	return path
}

// Read returns the content of a file of the test data.
func Read(t testing.TB, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(File(t, name))
	if err != nil {
		t.Fatal(err)
	}
	return content
}

// Tool returns the path of an outside program, such as "jing".
func Tool(t testing.TB, name string) string {
	t.Helper()
	root(t)
	path, err := exec.LookPath(name)
	if err != nil {
		t.Fatalf("with SDGATE_TEST_DATA set, %s must be installed: %v", name, err)
	}
	return path
}

func root(t testing.TB) string {
	t.Helper()
	dir := os.Getenv("SDGATE_TEST_DATA")
	if dir == "" {
		t.Skip("SDGATE_TEST_DATA is not set")
	}
	return dir
}
