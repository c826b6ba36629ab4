// Package release tests the archive that a release ships.
package release

import (
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestMain(m *testing.M) { rig.Main(m) }

func TestAnArchiveHoldsTheProgramAndAllThatItsManualLinksTo(t *testing.T) {
	archive, dir := filepath.Join(t.TempDir(), "sdgate.tar.gz"), t.TempDir()
	run(t, "../../deploy/archive.sh", rig.Binary(t), archive)
	run(t, "tar", "-xzf", archive, "-C", dir)

	if out := run(t, filepath.Join(dir, "sdgate"), "version"); !strings.HasPrefix(out, "sdgate ") {
		t.Errorf("sdgate version prints %q", out)
	}

	// Every page is reached by some link, which also shows that the links were found.
	shipped, linked := os.DirFS(dir), map[string]bool{"README.md": true}
	pages := pagesOf(t, shipped)
	for _, page := range pages {
		text, err := fs.ReadFile(shipped, page)
		sdtest.Must(t, err)
		for _, link := range relativeLinks(t, string(text)) {
			target := path.Join(path.Dir(page), link)
			linked[target] = true
			if _, err := fs.Stat(shipped, target); err != nil {
				t.Errorf("%s links to %s, which the archive lacks; see deploy/archive.sh", page, link)
			}
		}
	}
	for _, page := range pages {
		if !linked[page] {
			t.Errorf("no page links to %s", page)
		}
	}
	if len(linked) == 1 {
		t.Errorf("found no link in the pages %q", pages)
	}
}

func TestRelativeLinksAreFoundInEveryForm(t *testing.T) {
	for markdown, want := range map[string][]string{
		"[a](a.md#part), ![b](images/b.png) and [two\nlines](../c)":  {"a.md", "images/b.png", "../c"},
		`[a](a%20b.md "title") [c](<c.md>)`:                          {"a b.md", "c.md"},
		"[a][name]\n\n[name]: a.md":                                  {"a.md"},
		`<img src="a.png"> <a href="b.md">`:                          {"a.png", "b.md"},
		"[a](https://a.example/a.md) [b](#part) [c](mailto:c@d.org)": nil,
		"`[a](a.md)`\n```go\nb[0](c)\n```\n[`d`](d.md)":              {"d.md"},
	} {
		sdtest.Expect(t, "the links of "+markdown, relativeLinks(t, markdown), want)
	}
}

var (
	code = regexp.MustCompile("(?s)```.*?```|`[^`]*`")
	// An inline link or image, the definition of a reference, or an attribute of HTML.
	destination = regexp.MustCompile(`(?m)(?:\]\(<?|^\[[^\]\n]+\]: +<?|\b(?:href|src)=")([^\s)>"]+)`)
)

// relativeLinks returns the paths that a page links to, without their anchors.
func relativeLinks(t *testing.T, markdown string) (paths []string) {
	t.Helper()
	for _, match := range destination.FindAllStringSubmatch(code.ReplaceAllString(markdown, ""), -1) {
		link, err := url.Parse(match[1])
		sdtest.Must(t, err)
		if link.Scheme == "" && link.Host == "" && link.Path != "" {
			paths = append(paths, link.Path)
		}
	}
	return paths
}

func pagesOf(t *testing.T, files fs.FS) (pages []string) {
	t.Helper()
	sdtest.Must(t, fs.WalkDir(files, ".", func(name string, _ fs.DirEntry, err error) error {
		if path.Ext(name) == ".md" {
			pages = append(pages, name)
		}
		return err
	}))
	return pages
}

func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	out, err := exec.Command(program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", program, strings.Join(args, " "), err, out)
	}
	return string(out)
}
