// Command sdgate is a bidirectional SDShare gateway.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/alecthomas/kong"
)

type commands struct {
	Run     runCommand     `cmd:"" help:"Run the gateway, as SDGATE_* variables and the configuration file say."`
	Demo    demoCommand    `cmd:"" help:"Run a small source, the gateway and a subscriber that prints what arrives."`
	Check   checkCommand   `cmd:"" help:"Check the configuration."`
	Status  statusCommand  `cmd:"" help:"Show whether everyone is up to date. Exits with 1 if not healthy, and 2 if no gateway answers."`
	Lookup  lookupCommand  `cmd:"" help:"Show a resource's fragment, and which subscribers have it."`
	History historyCommand `cmd:"" help:"List a resource's states, and who accepted each, when, and at what URL."`
	Verify  verifyCommand  `cmd:"" help:"Compare what a subscriber holds with the log. Exits with 0 if it is equal, 1 if not, and 2 if that cannot be told."`
	Replay  replayCommand  `cmd:"" help:"Send a subscriber its collections again."`
	Resync  resyncCommand  `cmd:"" help:"Compare a collection with a new snapshot, and push what differs."`
	Retry   retryCommand   `cmd:"" help:"Try a subscriber or a source again now, with all that is parked or failing."`
	GiveUp  giveUpCommand  `cmd:"" help:"Drop one parked, suspected or failing resource."`
	Remove  removeCommand  `cmd:"" help:"Delete what is stored for a subscriber or collection that is no longer configured."`
	Backup  backupCommand  `cmd:"" help:"Write all that a running gateway has stored to one file."`
	Restore restoreCommand `cmd:"" help:"Fill an empty store from such a file, while no gateway runs."`
	Version versionCommand `cmd:"" help:"Print the version."`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	if len(os.Args) == 1 {
		os.Args = append(os.Args, "--help")
	}
	command := kong.Parse(&commands{},
		kong.Name("sdgate"),
		kong.Description("sdgate polls SDShare sources once for everyone, and pushes their changes to subscribers."),
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
	)
	err := command.Run()
	if err == nil {
		return
	}
	exit, hasCode := errors.AsType[exitError](err)
	if !hasCode {
		exit = exitError{1, err}
	}
	if exit.cause != nil {
		printError(err)
	}
	os.Exit(exit.code)
}

// exitError is an error with an exit code of its own. It has no cause if the output has said all.
type exitError struct {
	code  int
	cause error
}

func (e exitError) Error() string { return fmt.Sprint(e.cause) }

// stamped is set for a release, with -ldflags "-X main.stamped=v1.2.3".
var stamped string

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return cmp.Or(stamped, info.Main.Version)
	}
	return stamped
}

type versionCommand struct{}

func (versionCommand) Run() error {
	fmt.Println("sdgate", version())
	return nil
}
