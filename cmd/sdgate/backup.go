package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/backup"
	"github.com/sdgate/sdgate/internal/config"
	"github.com/sdgate/sdgate/internal/gateway"
	"github.com/sdgate/sdgate/internal/retry"
)

// natsWait is how long a restore waits for NATS to answer.
const natsWait = 10 * time.Second

type backupCommand struct {
	client
	File string `arg:"" help:"The file to write, or - for standard output."`
}

func (c backupCommand) Run(ctx context.Context) error {
	if c.File == "-" {
		return c.copyTo(ctx, os.Stdout, func() error { return nil })
	}
	if info, err := os.Stat(c.File); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a file; for standard output, give -", c.File)
	}
	// An earlier backup stays until this one is whole. Only its owner may read it, since it may hold secrets.
	draft, err := os.CreateTemp(filepath.Dir(c.File), "."+filepath.Base(c.File)+"-")
	if err != nil {
		return err
	}
	defer func() { _, _ = draft.Close(), os.Remove(draft.Name()) }()
	return c.copyTo(ctx, draft, func() error {
		if err := draft.Sync(); err != nil {
			return err
		}
		return os.Rename(draft.Name(), c.File)
	})
}

func (c backupCommand) copyTo(ctx context.Context, file *os.File, keep func() error) error {
	resp, err := c.send(ctx, http.MethodGet, "backup", nil, nil)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	contents, err := backup.Check(io.TeeReader(resp.Body, file))
	if err == nil {
		err = keep()
	}
	if err == nil {
		fmt.Fprintln(os.Stderr, "backed up", describeBackup(contents))
	}
	return err
}

func describeBackup(c backup.Contents) string {
	return fmt.Sprintf("%s with %s, as of %s", count(len(c.Logs), "collection"), count(c.Messages, "message"), c.Taken.Format(time.RFC3339))
}

type restoreCommand struct {
	File string `arg:"" help:"A file that backup wrote, or - for standard input."`
}

func (c restoreCommand) Run(ctx context.Context) error {
	env, err := config.ParseEnv(os.Environ())
	if err != nil {
		return err
	}
	file, info, err := openInput(c.File)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	content := io.NewSectionReader(file, 0, info.Size())
	if !info.Mode().IsRegular() { // it is read twice
		scratch := env.Limits().Export
		scratch.MaxBytes = math.MaxInt64
		file, content, err = scratch.Spool(file)
		if err != nil {
			return err
		}
	}
	contents, err := backup.Check(io.NewSectionReader(content, 0, content.Size()))
	if err != nil {
		return fmt.Errorf("%w; nothing was written", err)
	}

	tuneMemory()
	conn, err := gateway.Connect(env, newLogger(env))
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := awaitNATS(ctx, conn); err != nil {
		return err
	}
	if err := backup.Restore(ctx, content, contents, conn); err != nil {
		return err
	}
	fmt.Println("restored", describeBackup(contents)+"; start the gateway, and see what sdgate status asks for")
	return nil
}

func awaitNATS(ctx context.Context, conn *bridge.Conn) error {
	for began := time.Now(); ; {
		err := conn.Check(ctx)
		if err == nil || errors.Is(err, bridge.ErrIncompatible) || time.Since(began) > natsWait || retry.Sleep(ctx, 100*time.Millisecond) != nil {
			return err
		}
	}
}

// openInput opens a file, or standard input for -.
func openInput(name string) (file *os.File, info os.FileInfo, err error) {
	file = os.Stdin
	if name != "-" {
		file, err = os.Open(name)
		if err != nil {
			return nil, nil, err
		}
	}
	info, err = file.Stat()
	if err == nil && info.IsDir() {
		err = fmt.Errorf("%s is a folder", name)
	}
	return file, info, err
}
