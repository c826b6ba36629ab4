// Package api tests the Go packages as they look from outside the module.
package api

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestAProgramThatSetsOnlyWhatIsRequiredPushesTheLatestState(t *testing.T) {
	code, err := os.ReadFile("testdata/newcomer.go")
	sdtest.Must(t, err)
	path := rig.BuildOutside(t, string(code))
	ctx, cancel := context.WithTimeout(t.Context(), sdtest.Timeout)
	defer cancel()
	program := exec.CommandContext(ctx, path)
	program.Dir = t.TempDir()
	out, err := program.CombinedOutput()
	sdtest.Expect(t, "its output", string(out), "urn:note: second\n")
	sdtest.Must(t, err)
}

func TestTheWireFormatsDoNotDependOnNATS(t *testing.T) {
	list := exec.Command("go", "list", "-deps", "./fragment", "./subscriber", "./internal/sdshare", "./internal/rdf", "./internal/xtm")
	list.Dir = "../.."
	out, err := list.Output()
	sdtest.Must(t, err)
	for name := range strings.FieldsSeq(string(out)) {
		if strings.Contains(name, "nats") {
			t.Errorf("they import %s", name)
		}
	}
}
