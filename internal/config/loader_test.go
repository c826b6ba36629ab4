package config_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sdgate/sdgate/internal/config"
	"github.com/sdgate/sdgate/internal/sdtest"
)

// sources returns a file of collections. "a=1" polls http://h/1, and "a=" lacks its URL.
func sources(shorthand string) string {
	text := "collections:\n"
	for word := range strings.FieldsSeq(shorthand) {
		name, path, _ := strings.Cut(word, "=")
		if path != "" {
			path = "http://h/" + path
		}
		text += fmt.Sprintf("  %s: {poll: {url: %q}}\n", name, path)
	}
	return text
}

const notYAML = "collections: {"

// expectLoad loads, and compares the collections in the shorthand of sources.
func (f *folder) expectLoad(want string, problems ...string) {
	f.t.Helper()
	cfg := f.Load()
	var got []string
	for name, c := range cfg.Collections {
		got = append(got, name+"="+strings.TrimPrefix(c.Poll.URL, "http://h/"))
	}
	slices.Sort(got)
	sdtest.Expect(f.t, "what is in force", strings.Join(got, " "), want)
	expectText(f.t, f.problems(cfg), problems...)
	if len(cfg.Problems) != len(problems) {
		f.t.Errorf("the problems are %q, want %d", f.problems(cfg), len(problems))
	}
}

// restart loads once before it restores, as a gateway does while it waits for NATS.
func (f *folder) restart() {
	f.t.Helper()
	remembered, err := f.Remembered()
	sdtest.Must(f.t, err)
	expectNoSecret(f.t, string(remembered))
	f.Loader = config.NewLoader(config.Env{Config: f.dir})
	f.Load()
	sdtest.Must(f.t, f.Restore(remembered))
}

func (f *folder) expectChange() {
	f.t.Helper()
	sdtest.Expect(f.t, "two looks at a change", []bool{f.Changed(), f.Changed()}, []bool{false, true})
}

func (f *folder) expectNoChange() {
	f.t.Helper()
	sdtest.Expect(f.t, "two looks at no change", []bool{f.Changed(), f.Changed()}, []bool{false, false})
}

func TestTheLastGoodDefinitionStaysInForce(t *testing.T) {
	for name, between := range map[string]func(*folder){"running": func(*folder) {}, "restarted": (*folder).restart} {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t)
			step := func(file, content, want string, problems ...string) {
				t.Helper()
				f.write(file, content)
				between(f)
				f.expectLoad(want, problems...)
			}
			step("x.yaml", sources("a=1 b=1 c=1"), "a=1 b=1 c=1")
			step("x.yaml", sources("a= b=2 new="), "a=1 b=2", "x.yaml:2:", "x.yaml:4:")
			step("x.yaml", notYAML, "a=1 b=2", "x.yaml:1:")
			step("y.yaml", sources("d=1 e=1"), "a=1 b=2 d=1 e=1", "x.yaml:1:")
			step("y.yaml", sources("d=2"), "a=1 b=2 d=2", "x.yaml:1:")
			step("x.yaml", strings.Replace(sources("a=3"), "collections", "colections", 1), "a=1 b=2 d=2", "did you mean")
			step("x.yaml", sources("a=3 d=3"), "a=3 d=2", "y.yaml:2: collections.d is also defined at x.yaml:3")
			step("x.yaml", sources("a=4 a=5"), "a=3 d=2", "x.yaml:3: collections.a is also defined at x.yaml:2")
			step("x.yaml", "", "d=2")
			step("x.yaml", sources("a="), "d=2", "x.yaml:2:")
		})
	}
}

func TestAFolderThatVanishesRemovesNothing(t *testing.T) {
	f := newFolder(t)
	f.write("x.yaml", sources("a=1"))
	f.expectLoad("a=1")
	sdtest.Must(t, os.RemoveAll(f.dir))
	f.expectChange()
	f.expectLoad("a=1", "cannot read the configuration")
}

func TestAFolderIsItsOwnYAMLFiles(t *testing.T) {
	f := newFolder(t)
	f.write("x.yaml", sources("a=1")+"---\n"+sources("b=1"))
	f.write("y.YML", sources("c=1"))
	f.expectLoad("a=1 b=1 c=1")
	for _, ignored := range []string{"x.yaml~", ".#x.yaml", "notes.txt", "old/z.yaml", "folder.yaml/z.yaml"} {
		f.write(ignored, notYAML)
	}
	f.expectNoChange()
	f.write("z.yml", sources("d=1"))
	sdtest.Must(t, os.Remove(f.path("y.YML")))
	f.expectChange()
	f.expectLoad("a=1 b=1 d=1")
	f.expectNoChange()
}

func TestTheDefaultFileMayAppearLater(t *testing.T) {
	f := newFolder(t)
	t.Chdir(f.dir)
	f.Loader = config.NewLoader(config.Env{Sources: "a=http://h/1"})
	f.expectLoad("a=1")
	f.write("sdgate.yaml", sources("a=2 b=2"))
	f.expectChange()
	f.expectLoad("a=1 b=2", "sdgate.yaml:2: collections.a is also defined at SDGATE_SOURCES;")
}

func TestASwapOfTheDataLinkIsAChange(t *testing.T) {
	f := newFolder(t)
	swap := func(version string) {
		f.write(".."+version+"/x.yaml", sources("a="+version))
		sdtest.Must(t, os.Symlink(".."+version, f.path("..data_tmp")))
		sdtest.Must(t, os.Rename(f.path("..data_tmp"), f.path("..data")))
	}
	swap("1")
	sdtest.Must(t, os.Symlink("..data/x.yaml", f.path("x.yaml")))
	f.expectLoad("a=1")
	swap("2")
	f.expectChange()
	f.expectLoad("a=2")
}

func TestASecretFileIsFollowed(t *testing.T) {
	f := newFolder(t)
	f.write("x.yaml", sources("a=${file:token}"))
	f.expectLoad("", "cannot read token")
	f.write("token", "\uFEFFfirst\r\n")
	f.expectChange()
	f.expectLoad("a=first")

	// Also under a last good definition, which is stored without it.
	f.write("x.yaml", notYAML)
	f.expectLoad("a=first", "x.yaml:1:")
	f.write("token", secret)
	f.expectChange()
	f.expectLoad("a="+secret, "x.yaml:1:")
	f.restart()
	f.expectLoad("a="+secret, "x.yaml:1:")
	sdtest.Must(t, os.Remove(f.path("token")))
	f.expectLoad("a="+secret, "x.yaml:1:")
}

func TestABrokenCollectionIsNoProblemOfItsSubscribers(t *testing.T) {
	cfg, problems := load(t, sources("a= b=1 c=1")+"subscribers:\n  s: {url: \"http://s/\", collections: [a, b]}")
	sdtest.Expect(t, problems, len(cfg.Problems), 1)
	sdtest.Expect(t, "its collections", cfg.CollectionsOf(cfg.Subscribers["s"]), []string{"b"})
}
