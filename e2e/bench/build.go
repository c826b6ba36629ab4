package main

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"sync"
)

// programs are what the trials start. All but the first are built when a row needs them.
type programs struct {
	binary     string
	natsServer func() (string, error)
	released   release
	cgroup     string // in which each gateway runs, if any
}

// release is sdgate as it was at a commit.
type release struct {
	commit string
	binary func() (string, error)
}

func buildPrograms(ctx context.Context, dir, commit string) (p programs, err error) {
	build := func(tree, name, pkg string) (string, error) {
		binary := filepath.Join(dir, name)
		// Unlike "go build", "go run" keeps what it links.
		return binary, command(ctx, tree, "go", "run", "-exec=cp", "-buildvcs=false", "-ldflags=-s", pkg, binary)
	}
	const sdgate = "github.com/sdgate/sdgate/cmd/sdgate"
	p.natsServer = sync.OnceValues(func() (string, error) { return build("", "nats-server", "github.com/nats-io/nats-server/v2") })
	p.released = release{commit, sync.OnceValues(func() (string, error) {
		const export = `git -C "$(git rev-parse --show-toplevel)" archive --prefix=tree/ "$1" | tar -x -C "$2"`
		if err := command(ctx, "", "sh", "-c", export, "sh", commit, dir); err != nil {
			return "", err
		}
		return build(filepath.Join(dir, "tree"), "released", sdgate)
	})}
	p.binary, err = build("", "sdgate", sdgate)
	return p, err
}

func command(ctx context.Context, dir, name string, args ...string) error {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return nil
}
