package formats

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sdgate/sdgate/internal/corpus"
	"github.com/sdgate/sdgate/internal/sdtest"
)

// store is the URL of a SPARQL endpoint.
type store string

// The limit on rows is that of Debian's own configuration.
const virtuosoINI = `[Database]
DatabaseFile = store.db
[Parameters]
ServerPort = %s
DisableUnixSocket = 1
[HTTPServer]
ServerPort = %s
ServerThreads = 10
[SPARQL]
ResultSetMaxRows = 10000
`

// startVirtuoso starts an empty store on loopback, which stops with the test.
func startVirtuoso(t *testing.T) store {
	server, client, dir := corpus.Tool(t, "virtuoso-t"), corpus.Tool(t, "isql-vt"), t.TempDir()
	sql, web := freeAddress(t), freeAddress(t)
	sdtest.Must(t, os.WriteFile(filepath.Join(dir, "virtuoso.ini"), fmt.Appendf(nil, virtuosoINI, sql, web), 0o600))
	log, err := os.Create(filepath.Join(dir, "output"))
	sdtest.Must(t, err)
	output := func() string {
		text, _ := os.ReadFile(log.Name()) // it was just created
		return string(text)
	}

	cmd := exec.Command(server, "+foreground", "+configfile", "virtuoso.ini")
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	sdtest.Must(t, cmd.Start())
	t.Cleanup(func() {
		_, _, _ = cmd.Process.Kill(), cmd.Wait(), log.Close()
		if t.Failed() {
			t.Logf("the output of Virtuoso:\n%s", output())
		}
	})
	sdtest.Eventually(t, "Virtuoso to start", func() bool { return strings.Contains(output(), "Server online at "+sql) })

	// A new database's administrator is dba, with the password dba.
	if out, err := exec.Command(client, sql, "dba", "dba", `exec=GRANT SPARQL_UPDATE TO "SPARQL"`).CombinedOutput(); err != nil || !strings.Contains(string(out), "Done.") {
		t.Fatalf("allow updates: %v\n%s", err, out)
	}
	return store("http://" + web + "/sparql")
}

var portsTried atomic.Int32

// freeAddress looks below the ports that the system hands out, since a program may take
// seconds to open its own, and another test could be given it meanwhile.
func freeAddress(t *testing.T) string {
	for range 1000 {
		if l, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", 20000+10*(os.Getpid()%1000)+int(portsTried.Add(1)))); err == nil {
			sdtest.Must(t, l.Close())
			return l.Addr().String()
		}
	}
	t.Fatal("no port is free")
	return ""
}

// rows runs a SELECT.
func (s store) rows(t *testing.T, query string) []map[string]struct{ Value string } {
	t.Helper()
	resp, err := http.PostForm(string(s), url.Values{"query": {query}, "format": {"application/sparql-results+json"}})
	sdtest.Must(t, err)
	defer func() { _ = resp.Body.Close() }()
	var answer struct {
		Results struct {
			Bindings []map[string]struct{ Value string }
		}
	}
	if err := json.NewDecoder(resp.Body).Decode(&answer); err != nil {
		t.Fatalf("%s gave %s: %v", query, resp.Status, err)
	}
	return answer.Results.Bindings
}

// count returns how often a pattern matches in a graph.
func (s store) count(t *testing.T, graph, pattern string) int {
	t.Helper()
	n, err := strconv.Atoi(s.rows(t, fmt.Sprintf("SELECT (COUNT(*) AS ?n) FROM <%s> { %s }", graph, pattern))[0]["n"].Value)
	sdtest.Must(t, err)
	return n
}

// values returns the one object of each subject in a graph.
func (s store) values(t *testing.T, graph string) map[string]string {
	t.Helper()
	values := map[string]string{}
	for _, row := range s.rows(t, fmt.Sprintf("SELECT ?s ?o FROM <%s> { ?s ?p ?o }", graph)) {
		if _, twice := values[row["s"].Value]; twice {
			t.Errorf("%s has several values", row["s"].Value)
		}
		values[row["s"].Value] = row["o"].Value
	}
	return values
}
