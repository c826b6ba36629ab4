// Package triplestore starts real triple stores on loopback, for tests and benchmarks.
package triplestore

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/sdgate/sdgate/e2e/internal/freeport"
	"github.com/sdgate/sdgate/internal/retry"
)

// Kind is a make of store.
type Kind struct {
	Name    string
	Program string // which must be on the PATH
	command func(s *Store, dir string) (args []string, err error)
}

// The stores. Oxigraph's program is a Python that has pyoxigraph.
var (
	Virtuoso = CappedVirtuoso(1_000_000)
	Oxigraph = Kind{"Oxigraph", "python-oxigraph", oxigraphCommand}
)

// CappedVirtuoso cuts every result off after so many rows. As it is packaged, that is 10,000.
func CappedVirtuoso(rows int) Kind {
	return Kind{"Virtuoso", "virtuoso-t", func(s *Store, dir string) ([]string, error) { return virtuosoCommand(s, dir, rows) }}
}

const virtuosoINI = `[Database]
DatabaseFile = store.db
[Parameters]
ServerPort = %s
DisableUnixSocket = 1
NumberOfBuffers = 40000
[HTTPServer]
ServerPort = %s
ServerThreads = 10
[SPARQL]
ResultSetMaxRows = %d
`

// virtuosoCommand logs in as a new database's administrator, who is dba with the password dba.
func virtuosoCommand(s *Store, dir string, rows int) ([]string, error) {
	web, err1 := freeport.Reserve()
	sql, err2 := freeport.Reserve()
	s.UpdateURL, s.QueryURL, s.SQLAddress, s.User, s.Password = "http://"+web.String()+"/sparql-auth", "http://"+web.String()+"/sparql", sql.String(), "dba", "dba"
	err := os.WriteFile(filepath.Join(dir, "virtuoso.ini"), fmt.Appendf(nil, virtuosoINI, sql, web, rows), 0o600)
	s.online = "Server online at " + s.SQLAddress
	return []string{"+foreground", "+configfile", "virtuoso.ini"}, errors.Join(err1, err2, err)
}

//go:embed oxigraph.py
var oxigraphServer string

func oxigraphCommand(s *Store, _ string) ([]string, error) {
	web, err := freeport.Reserve()
	s.UpdateURL, s.QueryURL = "http://"+web.String()+"/update", "http://"+web.String()+"/query"
	return []string{"-c", oxigraphServer, "store", fmt.Sprint(web.Port())}, err
}

// Start starts an empty store in a folder. Call stop once it is not needed.
func (k Kind) Start(ctx context.Context, dir string) (s *Store, stop func(), err error) {
	s = &Store{}
	args, err := k.command(s, dir)
	if err != nil {
		return nil, nil, err
	}
	log, err := os.Create(filepath.Join(dir, "output"))
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = log.Close() }() // the process has its own
	cmd := exec.Command(k.Program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	if err := cmd.Start(); err != nil {
		return nil, nil, err
	}
	stop = func() { _, _ = cmd.Process.Kill(), cmd.Wait() }

	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for {
		output, _ := os.ReadFile(log.Name()) // it was just created
		if strings.Contains(string(output), s.online) {
			_, err = s.Select(ctx, "SELECT ?s { GRAPH <urn:none> { ?s ?p ?o } }")
			if err == nil {
				return s, stop, nil
			}
		}
		if late := retry.Sleep(ctx, 50*time.Millisecond); late != nil {
			stop()
			return nil, nil, fmt.Errorf("%s does not start: %w\n%s", k.Name, errors.Join(err, late), output)
		}
	}
}
