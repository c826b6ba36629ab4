// Command sdgate is a bidirectional SDShare gateway.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
)

type commands struct {
	Run     runCommand     `cmd:"" help:"Run the gateway, as SDGATE_* variables and the configuration file say."`
	Demo    demoCommand    `cmd:"" help:"Run a small source, the gateway and a subscriber that prints what arrives."`
	Check   checkCommand   `cmd:"" help:"Check the configuration."`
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
	if err := command.Run(); err != nil {
		fmt.Fprintln(os.Stderr, "sdgate:", err)
		os.Exit(1)
	}
}
