// Package browser tests the status page in Chromium, on the built binary.
package browser

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestMain(m *testing.M) { rig.MainParallel(m, 3) }

// tab is a page in a browser of its own. An exception on it, or a breach of its
// Content-Security-Policy, fails the test.
type tab struct {
	t   *testing.T
	ctx context.Context
}

// newTab starts Chromium, which stops with the test.
func newTab(t *testing.T) *tab {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("SDGATE_TEST_DATA") == "" {
		t.Skip("chromium is not on PATH")
	} else if err != nil {
		t.Fatal(err)
	}
	options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1200, 900), chromedp.WSURLReadTimeout(sdtest.Timeout),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // Chromium does not start as root with one
	})
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, _ = chromedp.NewContext(ctx) // it ends with the allocator

	messages, read := chromedp.Console(ctx), make(chan struct{})
	t.Cleanup(func() { stop(); <-read })
	go func() {
		defer close(read)
		for m, err := range messages {
			if err != nil {
				return
			}
			if text := m.String(); m.IsException() || strings.Contains(text, "Content Security Policy") {
				t.Errorf("the page reports: %s", text)
			}
		}
	}()
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf("start Chromium: %v", err)
	}
	return &tab{t, ctx}
}

func run[T any](b *tab, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, sdtest.Timeout)
	defer cancel()
	value, err := chromedp.Run(ctx, action)
	if err != nil {
		b.t.Fatal(err)
	}
	return value
}

// eval returns the value of a script, which is formatted as by fmt.Sprintf.
func eval[T any](b *tab, script string, args ...any) T {
	b.t.Helper()
	return run(b, chromedp.Evaluate[T](fmt.Sprintf(script, args...)))
}

func (b *tab) open(url string) {
	b.t.Helper()
	run(b, chromedp.Navigate(url))
}

// text returns what can be read in the elements that match a selector.
func (b *tab) text(selector string) string {
	b.t.Helper()
	return eval[string](b, `[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.innerText).join("\n")`, selector)
}

func (b *tab) count(selector string) int {
	b.t.Helper()
	return eval[int](b, `document.querySelectorAll(%q).length`, selector)
}

// await waits for a condition. If it never holds, the log shows the page.
func (b *tab) await(what string, done func() bool) {
	b.t.Helper()
	for deadline := time.Now().Add(sdtest.Timeout); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("waited in vain for %s. The page reads:\n%s", what, b.text("body"))
		}
	}
}

// see waits until all these texts can be read at once in the elements that match a selector.
func (b *tab) see(selector string, texts ...string) {
	b.t.Helper()
	b.await(fmt.Sprintf("%q in %s", texts, selector), func() bool {
		got := b.text(selector)
		return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(got, text) })
	})
}

// focus waits for an element, and gives it the focus.
func (b *tab) focus(selector string) {
	b.t.Helper()
	b.await("the focus on "+selector, func() bool {
		return eval[bool](b, `{ const e = document.querySelector(%q); e?.focus(); e === document.activeElement }`, selector)
	})
}

// press works a control by keyboard.
func (b *tab) press(selector string) {
	b.t.Helper()
	b.enter(selector, kb.Enter)
}

// enter types into a control.
func (b *tab) enter(selector, keys string) {
	b.t.Helper()
	b.focus(selector)
	run(b, chromedp.KeyEvent(keys))
}

// wantFit requires the page not to scroll sideways on a phone.
func (b *tab) wantFit() {
	b.t.Helper()
	run(b, chromedp.EmulateViewport(360, 740))
	if width := eval[int](b, `document.documentElement.scrollWidth`); width > 360 {
		b.t.Errorf("the page is %d px wide on a screen of 360", width)
	}
	run(b, chromedp.ResetViewport())
}
