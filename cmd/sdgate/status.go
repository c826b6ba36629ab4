package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/sdgate/sdgate/internal/gateway"
	"github.com/sdgate/sdgate/internal/retry"
)

var errUnhealthy = exitError{code: 1}

type statusCommand struct {
	client
	JSON  bool `help:"Print JSON."`
	Watch bool `short:"w" help:"Print it again every second, with progress bars, until interrupted."`
}

func (c statusCommand) Run(ctx context.Context) error {
	if !c.Watch {
		return c.print(ctx, &report{}, "")
	}
	between := "\n"
	if isTerminal(os.Stdout) && !c.JSON {
		between = "\x1b[H\x1b[2J"
	}
	for r := (&report{began: map[string]int{}}); ; {
		err := c.print(ctx, r, between)
		if err != nil && !errors.Is(err, errUnhealthy) && ctx.Err() == nil {
			fmt.Print(between)
			printError(err)
		}
		if retry.Sleep(ctx, time.Second) != nil {
			return nil
		}
	}
}

func (c statusCommand) print(ctx context.Context, r *report, before string) error {
	status, err := call[gateway.Status](ctx, c.client, http.MethodGet, "status", nil)
	switch {
	case err != nil:
		return err
	case c.JSON:
		printJSON(status)
	default:
		fmt.Print(before + r.render(status))
	}
	if !status.Healthy {
		return errUnhealthy
	}
	return nil
}
