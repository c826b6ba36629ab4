package rig

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/sdgate/sdgate/internal/sdtest"
)

// Process is one run of the binary. It is killed when the test ends. A data race or a panic
// in it fails the test, and a test that fails shows the end of its output.
type Process struct {
	t      testing.TB
	cmd    *exec.Cmd
	output output
	ended  chan struct{}
}

// Exec starts the binary in a folder, with no environment but env, which holds NAME=value.
func Exec(t testing.TB, dir string, env []string, args ...string) *Process {
	t.Helper()
	return execBinary(t, Binary(t), dir, env, args)
}

func execBinary(t testing.TB, binary, dir string, env, args []string) *Process {
	t.Helper()
	p := &Process{t: t, cmd: exec.Command(binary, args...), ended: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env = dir, append([]string{"GORACE=atexit_sleep_ms=0"}, env...)
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.SysProcAttr = &p.output, &p.output, diesWithParent()
	if err := p.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = p.cmd.Wait() // ProcessState has the result
		close(p.ended)
	}()
	t.Cleanup(func() {
		p.Kill()
		out := p.Output()
		if strings.Contains(out, "WARNING: DATA RACE") || strings.Contains(out, " [running]:") {
			t.Errorf("sdgate raced or panicked:\n%s", out)
		} else if t.Failed() {
			t.Logf("the output of sdgate %s, process %d:\n%s", strings.Join(args, " "), p.cmd.Process.Pid, out[max(0, len(out)-8000):])
		}
	})
	return p
}

// Output returns what the process has written so far, to both of its streams.
func (p *Process) Output() string { return p.output.String() }

// Running reports whether the process has yet to end.
func (p *Process) Running() bool {
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}

// AwaitOutput waits until the process has written a text.
func (p *Process) AwaitOutput(text string) {
	p.t.Helper()
	p.await("output with "+text, func() bool { return strings.Contains(p.Output(), text) })
}

// await is Eventually, but gives up once the process has ended.
func (p *Process) await(what string, done func() bool) {
	p.t.Helper()
	sdtest.Eventually(p.t, what, func() bool { return !p.Running() || done() })
	if !p.Running() && !done() {
		p.t.Fatalf("sdgate ended (%s) before: %s", p.cmd.ProcessState, what)
	}
}

// Wait waits for the process to end, and returns its exit code, or -1 if a signal ended it.
func (p *Process) Wait() int {
	p.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(sdtest.Timeout):
		p.t.Fatalf("sdgate is still running after %s", sdtest.Timeout)
	}
	return p.cmd.ProcessState.ExitCode()
}

// Signal sends a signal, and does not wait.
func (p *Process) Signal(signal os.Signal) {
	p.t.Helper()
	if err := p.cmd.Process.Signal(signal); err != nil {
		p.t.Fatalf("send sdgate the signal %q: %v", signal, err)
	}
}

// Stop sends SIGTERM and waits. It ends the test unless the exit code is 0.
func (p *Process) Stop() {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	if p.Wait() != 0 {
		p.t.Fatalf("sdgate did not stop cleanly: %s", p.cmd.ProcessState)
	}
}

// Kill sends SIGKILL and waits.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // it may have ended
	<-p.ended
}

// output may be read while it is written.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(b []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(b)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}
