package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/sdgate/sdgate/internal/admin"
	"github.com/sdgate/sdgate/internal/gateway"
	"github.com/sdgate/sdgate/internal/verify"
	"github.com/sdgate/sdgate/state"
)

type verifyCommand struct {
	client
	Subscriber string `arg:"" help:"The subscriber."`
	Collection string `short:"c" help:"Only this collection."`
	Dump       string `placeholder:"FILE" help:"An export of all that it holds, or - for standard input. A triple store needs none."`
	Exported   string `placeholder:"TIME" help:"When that export began. By default, the file's date."`
	Repair     bool   `help:"Send the missing and the different resources again."`
	Prune      bool   `help:"Send a deletion for each extra resource."`
	JSON       bool   `help:"Print JSON."`
}

// verifyReport is what --json prints.
type verifyReport struct {
	Subscriber  string             `json:"subscriber"`
	Verdict     state.Verdict      `json:"verdict"`
	Collections []gateway.Verified `json:"collections"`
	Findings    []verify.Finding   `json:"findings"`
}

func (c verifyCommand) Run(ctx context.Context) error {
	report, err := c.ask(ctx)
	if err != nil {
		return exitError{2, err}
	}
	if c.JSON {
		printJSON(report)
	} else {
		for _, result := range report.Collections {
			fmt.Println(plain(result.Collection + ": " + describeVerification(result.Verification)))
		}
	}
	if report.Verdict == state.Equal {
		return nil
	}
	return exitError{code: report.Verdict.ExitCode()}
}

func (c verifyCommand) ask(ctx context.Context) (verifyReport, error) {
	query := url.Values{"collection": {c.Collection}, "repair": {strconv.FormatBool(c.Repair)}, "prune": {strconv.FormatBool(c.Prune)}, "exported": {c.Exported}}
	var body io.Reader
	if c.Dump != "" {
		file, info, err := openInput(c.Dump)
		if err != nil {
			return verifyReport{}, err
		}
		defer func() { _ = file.Close() }()
		// As an age, the date means the same by the gateway's clock.
		if info.Mode().IsRegular() && c.Exported == "" {
			query.Set("exported", max(time.Since(info.ModTime()), 0).String())
		}
		query.Set("dump", filepath.Base(c.Dump))
		body = file
	}
	resp, err := c.send(ctx, http.MethodPost, "subscribers/"+url.PathEscape(c.Subscriber)+"/verify", query, body)
	if err != nil {
		return verifyReport{}, err
	}
	defer func() { _ = resp.Body.Close() }()
	return c.follow(json.NewDecoder(resp.Body))
}

func (c verifyCommand) follow(lines *json.Decoder) (verifyReport, error) {
	report, progress := verifyReport{Subscriber: c.Subscriber, Verdict: state.Equal, Findings: []verify.Finding{}}, newProgressLine(!c.JSON)
	defer progress.clear()
	for {
		var line admin.VerifyLine
		switch err := lines.Decode(&line); {
		case err != nil:
			return report, fmt.Errorf("the gateway's answer broke off: %w", err)
		case line.Error != "":
			return report, errors.New(plain(line.Error))
		case line.Progress != nil:
			progress.show(*line.Progress)
		case line.Finding != nil && c.JSON:
			report.Findings = append(report.Findings, *line.Finding)
		case line.Finding != nil:
			progress.clear()
			f := line.Finding
			fmt.Println(plain(strings.TrimSuffix(fmt.Sprintf("%-9s  %s  %s  %s", f.Kind, f.Collection, f.Resource, f.Reason), "  ")))
		case len(line.Results) == 0:
			return report, errors.New("it takes no collection")
		default:
			for _, result := range line.Results {
				if result.Verdict != state.Equal && report.Verdict != state.NotEqual {
					report.Verdict = result.Verdict
				}
			}
			report.Collections = line.Results
			return report, nil
		}
	}
}

func describeVerification(v state.Verification) string {
	parts := []string{string(v.Verdict)}
	add := func(n int, what string) {
		if n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", what))
		}
	}
	add(v.Resources, "in the log")
	add(v.Missing, "missing")
	add(v.Different, "different")
	add(v.Extra, "extra")
	add(v.Unknown, "unknown")
	add(v.UnderWay, "changed meanwhile")
	text := strings.Join(parts, ", ")
	if v.Reason != "" {
		text += "; " + v.Reason
	}
	if v.WrongSince.Before(v.Finished) && !v.WrongSince.IsZero() {
		text += "; it has been found wrong since " + v.WrongSince.Format(time.RFC3339)
	}
	if v.Repairs > 0 {
		text += fmt.Sprintf("; it asked for %s, so verify again", count(v.Repairs, "repair"))
	}
	return text
}
