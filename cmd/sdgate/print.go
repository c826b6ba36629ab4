package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/sdgate/sdgate/internal/admin"
	"github.com/sdgate/sdgate/internal/history"
)

// plain makes text from a source or a subscriber safe for a terminal.
func plain(text string) string {
	return escape(text, func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") })
}

func escape(text string, as func(rune) string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(as(r))
		}
	}
	return out.String()
}

// printError keeps the lines of an error, which may quote a source.
func printError(err error) {
	for line := range strings.SplitSeq("sdgate: "+err.Error(), "\n") {
		fmt.Fprintln(os.Stderr, plain(line))
	}
}

func printJSON[T admin.Answer | verifyReport](value T) {
	data, _ := json.MarshalIndent(value, "", "  ") // it came as JSON
	for line := range strings.SplitSeq(string(data), "\n") {
		// JSON leaves some of a terminal's control characters as they are.
		fmt.Println(escape(line, func(r rune) (text string) {
			for _, unit := range utf16.AppendRune(nil, r) {
				text += fmt.Sprintf(`\u%04x`, unit)
			}
			return text
		}))
	}
}

func printLines(prefix, text string) {
	for line := range strings.Lines(text) {
		fmt.Println(prefix + plain(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    ")))
	}
}

func printBody(prefix string, s history.State) {
	if s.BodyBase64 != nil {
		fmt.Printf("%s%d bytes that are not text; --json has them in Base64\n", prefix, len(s.BodyBase64))
	}
	printLines(prefix, s.Body)
}

// table aligns its cells, and makes them plain.
type table struct{ rows strings.Builder }

func (t *table) row(cells ...string) {
	for i, cell := range cells {
		cells[i] = plain(cell)
	}
	t.rows.WriteString(strings.TrimRight(strings.Join(cells, "\t"), "\t") + "\n")
}

func (t *table) String() string {
	var text strings.Builder
	tabs := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = io.WriteString(tabs, t.rows.String()) // a Builder cannot fail
	_ = tabs.Flush()
	return text.String()
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// shortDuration writes a duration in its largest unit.
func shortDuration(d time.Duration) string {
	d = max(d, 0)
	switch {
	case d < 2*time.Minute:
		return fmt.Sprintf("%.0fs", d.Seconds())
	case d < 2*time.Hour:
		return fmt.Sprintf("%.0fm", d.Minutes())
	case d < 48*time.Hour:
		return fmt.Sprintf("%.0fh", d.Hours())
	}
	return fmt.Sprintf("%.0fd", d.Hours()/24)
}

func progressBar(done, total int64) string {
	const width = 20
	share := min(float64(done)/float64(total), 1)
	filled := int(share * width)
	return fmt.Sprintf("[%s%s] %.0f%%", strings.Repeat("#", filled), strings.Repeat("-", width-filled), 100*share)
}
