package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/sdgate/sdgate/e2e/rig"
)

func TestCheckNamesEveryMistakeWithItsLine(t *testing.T) {
	t.Parallel()
	source := sourceOf(t, 1)
	g := rig.New(t, things(source.URL)+subscriber("search", source.URL))
	if p := g.Command("check"); p.Wait() != 0 || p.Output() != "ok: 1 collection, 1 subscriber\n" {
		t.Errorf("a good file gives exit code %d and %q", p.Wait(), p.Output())
	}

	g.Edit("interval", "intervall")
	g.Edit("[things]", "[thing]")
	wantRefusal(t, g.Command("check"), "2 problems", "sdgate.yaml:3", `"interval"`, "sdgate.yaml:5", `no collection "thing"`)
	wantRefusal(t, rig.New(t, "").Command("check"), "nothing to check")
	if source.Requests() != 0 {
		t.Error("check made a request")
	}
}

func TestExampleConfigurationPassesCheck(t *testing.T) {
	t.Parallel()
	example, err := filepath.Abs("../deploy/sdgate.example.yaml")
	if err != nil {
		t.Fatal(err)
	}
	if p := rig.New(t, "", "ERP_PASSWORD=secret", "SEARCH_TOKEN=secret").Command("check", example); p.Wait() != 0 {
		t.Error("the example does not pass")
	}
}

func TestDemoShowsPushesAndLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	p := rig.Exec(t, dir, []string{"TMPDIR=" + dir, "HOME=" + dir, "SDGATE_LEASE_TTL=the demo ignores this"}, "demo")
	p.AwaitOutput("  push  http")
	if !regexp.MustCompile(`(?m)  push  http\S+ +\{"@type":"Station","celsius":-?\d+\}$`).MatchString(p.Output()) {
		t.Errorf("no station is shown as JSON without its door code:\n%s", p.Output())
	}
	if during, _ := os.ReadDir(dir); len(during) == 0 {
		t.Error("the demo keeps its files where this test does not look")
	}

	p.Signal(os.Interrupt)
	if code := p.Wait(); code != 0 {
		t.Errorf("exit code %d", code)
	}
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("the demo left %v (%v)", left, err)
	}
}
