package main

import (
	"fmt"
	"os"
	"time"

	"github.com/sdgate/sdgate/internal/verify"
)

func isTerminal(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}

// progressLine is on standard error. A terminal gets one line that changes. Anything else gets a
// line every few seconds, unless it is to have none.
type progressLine struct {
	inPlace, inLines bool
	isShown          bool
	last             time.Time
}

func newProgressLine(inLines bool) *progressLine {
	return &progressLine{inPlace: isTerminal(os.Stderr), inLines: inLines}
}

func (l *progressLine) show(p verify.Progress) {
	text := plain(p.Phase)
	if p.Total > 0 {
		text += " " + progressBar(int64(p.Done), int64(p.Total))
	} else if p.Done > 0 {
		text += fmt.Sprint(": ", p.Done)
	}
	if l.inPlace {
		l.isShown = true
		fmt.Fprint(os.Stderr, "\r\x1b[K", text)
	} else if l.inLines && time.Since(l.last) > 2*time.Second {
		l.last = time.Now()
		fmt.Fprintln(os.Stderr, text)
	}
}

func (l *progressLine) clear() {
	if l.isShown {
		l.isShown = false
		fmt.Fprint(os.Stderr, "\r\x1b[K")
	}
}
