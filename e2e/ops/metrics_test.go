package ops

import (
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/corpus"
	"github.com/sdgate/sdgate/internal/sdtest"
)

func scrape(t *testing.T, g *rig.Gateway) string {
	t.Helper()
	code, body := g.Get("/metrics")
	if code != http.StatusOK {
		t.Fatalf("the scrape got a %d: %s", code, body)
	}
	return body
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile("../../" + path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestPromtoolAcceptsTheMetricsAndPassesTheRules(t *testing.T) {
	t.Parallel()
	promtool := corpus.Tool(t, "promtool")
	metrics := scrape(t, newWorld(t).start().settle().Gateway)
	for _, args := range []string{"check metrics", "check rules ../../deploy/alerts.yaml", "test rules ../../deploy/alerts_test.yaml"} {
		cmd := exec.CommandContext(t.Context(), promtool, strings.Fields(args)...)
		cmd.Stdin = strings.NewReader(metrics)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("promtool %s: %v\n%s", args, err, out)
		}
	}
}

func TestRulesDashboardAndManualMatchTheMetrics(t *testing.T) {
	t.Parallel()
	metrics, manual := scrape(t, newWorld(t).start().settle().Gateway), read(t, "docs/operations.md")
	for _, file := range []string{"deploy/alerts.yaml", "deploy/dashboard.json", "docs/operations.md"} {
		names := regexp.MustCompile(`\b(sdgate|process|go)_\w+`).FindAllString(read(t, file), -1)
		if len(names) == 0 {
			t.Errorf("%s names no metric", file)
		}
		for _, name := range names {
			linuxOnly := strings.HasPrefix(name, "process_") && runtime.GOOS != "linux"
			if !linuxOnly && !strings.Contains(metrics, "# TYPE "+name+" ") {
				t.Errorf("%s uses %s, which does not exist", file, name)
			}
		}
	}
	for _, match := range regexp.MustCompile(`(?:# TYPE|alert:) ((?:sdgate_|Sdgate)\w+)`).FindAllStringSubmatch(metrics+read(t, "deploy/alerts.yaml"), -1) {
		if !strings.Contains(manual, match[1]) {
			t.Errorf("the manual lacks %s", match[1])
		}
	}
}

func TestEachReplicaReportsItsOwnWorkEvenWhileNATSIsAway(t *testing.T) {
	t.Parallel()
	const delivery = `{collection="things",subscriber="search"} `
	nats, w := sdtest.StartNATS(t), newWorld(t)
	w.start("SDGATE_NATS_URL="+nats.URL, "SDGATE_ROLES=server").push("urn:one")
	wantText(t, scrape(t, w.Gateway), "sdgate_delivery_running"+delivery+"0\n", `sdgate_collection_running{collection="things"} 0`)

	worker := rig.Run(t, w.config, "SDGATE_NATS_URL="+nats.URL)
	w.settle()
	wantText(t, scrape(t, worker), "sdgate_ready 1\n", "sdgate_delivery_running"+delivery+"1\n", "sdgate_delivery_changes_total"+delivery+"5\n",
		`sdgate_collection_resources{collection="things"} 5`, `sdgate_receive_accepted_pushes_total{collection="inbox"} 0`)
	metrics := scrape(t, w.Gateway)
	wantText(t, metrics, "sdgate_delivery_running"+delivery+"0\n", `sdgate_receive_accepted_pushes_total{collection="inbox"} 1`)
	if strings.Contains(metrics, "sdgate_delivery_changes_total") || strings.Contains(metrics, "sdgate_poll_") {
		t.Errorf("a replica reports another's work:\n%s", metrics)
	}

	nats.Stop()
	sdtest.Eventually(t, "a scrape that says so", func() bool { return strings.Contains(scrape(t, worker), "sdgate_ready 0\n") })
}
