//go:build linux

package exports

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/e2e/triplestore"
	"github.com/sdgate/sdgate/internal/corpus"
	"github.com/sdgate/sdgate/internal/sdtest"
)

const nobody = 65534

// startPostgres starts a new server on a socket of its own, and returns the environment that leads there.
func startPostgres(t *testing.T) []string {
	initdb, server := corpus.Tool(t, "initdb"), corpus.Tool(t, "postgres")
	dir, err := os.MkdirTemp("", "sdgate-postgres-") // another user cannot enter the test's own
	sdtest.Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.Command(name, args...)
		cmd.Dir = dir
		if os.Geteuid() == 0 { // PostgreSQL refuses to run as root
			sdtest.Must(t, os.Chown(dir, nobody, nobody))
			cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		}
		return cmd
	}
	if out, err := command(initdb, "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync").CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, out)
	}
	postgres := command(server, "-D", "data", "-k", dir, "-h", "", "-p", "5432")
	sdtest.Must(t, postgres.Start())
	t.Cleanup(func() { _, _ = postgres.Process.Signal(syscall.SIGQUIT), postgres.Wait() })

	env := []string{"PATH=" + os.Getenv("PATH"), "PGHOST=" + dir, "PGPORT=5432", "PGUSER=postgres", "PGCLIENTENCODING=UTF8"}
	sdtest.Eventually(t, "PostgreSQL", func() bool {
		ready := exec.Command("psql", "-Xc", "SELECT 1")
		ready.Env = env
		return ready.Run() == nil
	})
	return env
}

// lastExample returns the manual's last block of code in a language.
func lastExample(t *testing.T, language string) string {
	page, err := os.ReadFile("../../docs/exports.md")
	sdtest.Must(t, err)
	all := regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllSubmatch(page, -1)
	return string(all[len(all)-1][1])
}

func TestTheManualsRecipeKeepsATripleStoreEqualToATable(t *testing.T) {
	t.Parallel()
	corpus.Tool(t, triplestore.Oxigraph.Program)
	store, stop, err := triplestore.Oxigraph.Start(t.Context(), t.TempDir())
	sdtest.Must(t, err)
	t.Cleanup(stop)
	g := rig.Run(t, lastExample(t, "yaml")+"subscribers:\n  store: {collections: [meters], graph: urn:g, "+store.Keys()+"}\n", "PUSH_TOKEN=open-sesame")
	env, dir := append(startPostgres(t), "PUSH_TOKEN=open-sesame", "G="+g.Public), t.TempDir()
	run := func(args ...string) (string, error) {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Env, cmd.Dir = env, dir
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	sql := func(text string) string {
		out, err := run("psql", "-XAtq0", "-v", "ON_ERROR_STOP=1", "-c", text)
		if err != nil {
			t.Fatalf("%s: %v\n%s", text, err, out)
		}
		return out
	}
	// The database says what the store should hold, a subject, a property and a value a line.
	inTable := func() []string {
		return slices.Sorted(strings.SplitSeq(strings.TrimSuffix(sql(`SELECT 'http://example.org/meter/' || id || ' ' || p || ' ' || v FROM base, LATERAL (VALUES
			('type', 'http://example.org/ns#Meter'), ('owner', 'http://example.org/customer/' || owner), ('installed', installed::text),
			('reading', trim_scale(reading)::text), ('comment', note)) AS s (p, v) WHERE v IS NOT NULL`), "\x00"), "\x00"))
	}
	inStore := func() (lines []string) {
		statements, err := store.Statements(t.Context(), "urn:g")
		sdtest.Must(t, err)
		for _, s := range statements {
			lines = append(lines, fmt.Sprint(s.Subject.Value, " ", s.Predicate[strings.IndexByte(s.Predicate, '#')+1:], " ", s.Object.Value))
		}
		return slices.Sorted(slices.Values(lines))
	}
	export := func(answer string) {
		t.Helper()
		if out, err := run("sh", "-c", lastExample(t, "sh")); (err != nil) != (answer == "division by zero") || !strings.Contains(out, answer) {
			t.Fatalf("the recipe gives %q (%v), want %s", out, err, answer)
		}
		want := inTable()
		sdtest.Eventually(t, "the store to equal the table", func() bool { return slices.Equal(inStore(), want) })
	}

	sql(`CREATE TABLE base (id text, owner int, installed date, reading numeric(10, 3), note text, pin int);
		INSERT INTO base SELECT lpad(n::text, 3, '0'), n % 7, date '2024-01-01' + n, n / 8.0, NULL, n FROM generate_series(1, 300) AS n;
		CREATE VIEW meters AS SELECT * FROM base`)
	export(`"added":300`)
	sql(`INSERT INTO base (id, note) VALUES ('new', E' "blå", på\nto linjer'); UPDATE base SET owner = NULL, reading = 1.234 WHERE pin <= 5;
		UPDATE base SET pin = 0 WHERE pin = 6; DELETE FROM base WHERE pin > 290`)
	export(`"added":1,"changed":5,"deleted":10`)
	sql(`CREATE OR REPLACE VIEW meters AS SELECT id, owner, installed, reading, note, 1 / (pin - 285) AS pin FROM base`)
	export("division by zero")
	sql(`CREATE OR REPLACE VIEW meters AS SELECT * FROM base`)
	export(`"added":0,"changed":0,"deleted":0`)
}
