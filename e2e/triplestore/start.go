// Package triplestore starts real triple stores on loopback, for tests and benchmarks.
package triplestore

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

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
	web, err1 := FreeAddress()
	sql, err2 := FreeAddress()
	s.UpdateURL, s.QueryURL, s.SQLAddress, s.User, s.Password = "http://"+web+"/sparql-auth", "http://"+web+"/sparql", sql, "dba", "dba"
	err := os.WriteFile(filepath.Join(dir, "virtuoso.ini"), fmt.Appendf(nil, virtuosoINI, sql, web, rows), 0o600)
	s.online = "Server online at " + sql
	return []string{"+foreground", "+configfile", "virtuoso.ini"}, errors.Join(err1, err2, err)
}

//go:embed oxigraph.py
var oxigraphServer string

func oxigraphCommand(s *Store, _ string) ([]string, error) {
	web, err := FreeAddress()
	s.UpdateURL, s.QueryURL = "http://"+web+"/update", "http://"+web+"/query"
	_, port, _ := strings.Cut(web, ":")
	return []string{"-c", oxigraphServer, "store", port}, err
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

var portsTried atomic.Int32

// FreeAddress looks below the ports that the system hands out, since a program may take
// seconds to open its own, and another could be given it meanwhile.
func FreeAddress() (string, error) {
	for range 1000 {
		if l, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", 20000+10*(os.Getpid()%1000)+int(portsTried.Add(1)))); err == nil {
			return l.Addr().String(), l.Close()
		}
	}
	return "", errors.New("no port is free")
}
