package e2e

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestRunRefusesWithOneClearError(t *testing.T) {
	t.Parallel()
	source := sourceOf(t, 0)
	other := rig.Run(t, things(source.URL))
	taken := strings.TrimPrefix(other.Admin, "http://")
	for name, c := range map[string]struct {
		config, variable string
		want             []string
	}{
		"admin port in use":     {"", "SDGATE_ADMIN_LISTEN=" + taken, []string{"SDGATE_ADMIN_LISTEN", taken, "in use"}},
		"public port in use":    {"", "SDGATE_LISTEN=" + taken, []string{"SDGATE_LISTEN", taken, "in use"}},
		"data directory in use": {"", "SDGATE_DATA_DIR=" + other.Dir + "/sdgate-data", []string{other.Dir, "in use by another sdgate"}},
		"bad duration":          {"", "SDGATE_LEASE_TTL=soon", []string{"SDGATE_LEASE_TTL", `"soon"`, "duration"}},
		"source with no name":   {"", "SDGATE_SOURCES=" + source.URL, []string{"SDGATE_SOURCES", "name=url"}},
		"missing file":          {"", "SDGATE_CONFIG=absent.yaml", []string{"absent.yaml", "no such file"}},
		"nothing left to run":   {things(source.URL, "concurrency: lots"), "SDGATE_CONFIG=sdgate.yaml", []string{"sdgate.yaml:3", "concurrency"}},
	} {
		t.Run(name, func(t *testing.T) {
			wantRefusal(t, rig.New(t, c.config, c.variable).Command("run"), c.want...)
		})
	}
	if !other.Ready() {
		t.Error("the gateway that was there first is no longer ready")
	}
}

func TestBadFeedIsReportedOnceAndMovesNoCursor(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ contentType, body, want string }{
		"HTML page": {"text/html", "<!DOCTYPE html><html><body>Please log in<br></body></html>", "got an HTML page"},
		"cut feed":  {atomType, `<feed xmlns="http://www.w3.org/2005/Atom"><entry><id>urn:`, "cannot read the feed"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			source, search := sourceOf(t, 3), sdtest.NewSubscriber(t)
			source.Intercept(func(w http.ResponseWriter, r sdtest.Request) bool {
				if r.Kind != sdtest.FragmentsFeed {
					return false
				}
				w.Header().Set("Content-Type", c.contentType)
				_, _ = io.WriteString(w, c.body)
				return true
			})
			g := rig.Run(t, things(source.URL)+subscriber("search", search.URL))
			sdtest.Eventually(t, "a second try", func() bool { return source.Requests(sdtest.FragmentsFeed) >= 2 })
			status := g.Status().Collection("things")
			wantText(t, "the error", status.Error, source.Address(sdtest.FragmentsFeed), c.want)
			if status.Healthy || !status.Cursor.IsZero() {
				t.Errorf("want no health and no cursor, got %+v", status)
			}

			source.Intercept(nil)
			converge(t, source, search)
			g.AwaitOutput("polling has recovered")
			if got := strings.Count(g.Output(), c.want); got != 1 {
				t.Errorf("the error is logged %d times", got)
			}
		})
	}
}
