package formats

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/corpus"
	"github.com/sdgate/sdgate/internal/sdtest"
)

// examples returns the blocks of code in a language on the page about subscribers.
func examples(t *testing.T, language string) []string {
	return examplesOn(t, "docs/subscribers.md", language)
}

func examplesOn(t *testing.T, path, language string) (blocks []string) {
	page, err := os.ReadFile("../../" + path)
	sdtest.Must(t, err)
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllSubmatch(page, -1) {
		blocks = append(blocks, string(match[1]))
	}
	if len(blocks) == 0 {
		t.Fatalf("the page has no %s", language)
	}
	return blocks
}

func TestTheManualsConfigurationsAreValid(t *testing.T) {
	t.Parallel()
	for _, config := range slices.Concat(examples(t, "yaml"), examplesOn(t, "docs/views.md", "yaml"), examplesOn(t, "README.md", "yaml")) {
		check := rig.New(t, config, "NEW_KEY="+newKey, "OLD_KEY="+oldKey, "CLIENT_SECRET="+clientSecret, "STORE_PASSWORD=x").Command("check")
		if check.Wait() != 0 {
			t.Errorf("%s\nis refused: %s", config, check.Output())
		}
	}
}

func TestTheManualsRecipeForEachStoreWorks(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s store) {
		if s.SQLAddress != "" {
			isql := exec.Command(corpus.Tool(t, "isql-vt"), s.SQLAddress, s.User, s.Password)
			isql.Stdin = strings.NewReader(strings.ReplaceAll(examples(t, "sql")[0], "PASSWORD", clientSecret))
			if out, err := isql.CombinedOutput(); err != nil || strings.Contains(string(out), "Error") {
				t.Fatalf("the manual's SQL fails: %v\n%s", err, out)
			}
			if status, _ := post(t, s.QueryURL, "application/sparql-update", "INSERT DATA { GRAPH <urn:g> { <urn:a> <urn:p> 1 } }"); status == http.StatusOK {
				t.Error("anyone may update")
			}
		}
		source := sdtest.NewSource(t, sdtest.SourceOptions{})
		source.Put(sdtest.Resource(1), "Tromsø")
		endpoint := regexp.MustCompile(`http://localhost:\d+/` + path.Base(s.UpdateURL))
		recipes := slices.DeleteFunc(examples(t, "yaml"), func(config string) bool { return !endpoint.MatchString(config) })
		config := strings.Replace(endpoint.ReplaceAllString(recipes[0], s.UpdateURL), "https://erp.example/sdshare/customers", source.URL, 1)

		g := rig.Run(t, config, "STORE_PASSWORD="+clientSecret)
		g.Await("the delivery", func(s rig.Status) bool { return s.Delivery("store", "customers").Delivered > 0 })
		sdtest.Expect(t, "the value", s.count(t, "http://example.org/graph/customers", `?s ?p ?o FILTER (STRLEN(STR(?o)) = 6 && STRSTARTS(STR(?o), "Troms"))`), 1)
		expectNoSecret(t, g, clientSecret)
	})
}

func TestTheManualsReceiverKeepsInStep(t *testing.T) {
	t.Parallel()
	code, files := examples(t, "go")[0], t.TempDir()
	if lines := strings.Count(code, "\n"); lines > 40 {
		t.Errorf("the example has %d lines, want at most 40", lines)
	}
	program := rig.BuildOutside(t, code)
	address := rig.Reserve(t).String()
	receiver := exec.Command(program, address)
	receiver.Dir, receiver.Stderr = files, os.Stderr
	sdtest.Must(t, receiver.Start())
	t.Cleanup(func() { _, _ = receiver.Process.Kill(), receiver.Wait() })

	fileOf := func(resource string) string {
		return filepath.Join(files, fmt.Sprintf("%x.xml", sha256.Sum256([]byte(resource))))
	}
	held := func() map[string]string {
		state := map[string]string{}
		for n := range 20 {
			if content, err := os.ReadFile(fileOf(sdtest.Resource(n))); err == nil {
				state[sdtest.Resource(n)], _ = sdtest.Value(sdtest.RDFXML, content)
			}
		}
		return state
	}
	source := sdtest.NewSource(t, sdtest.SourceOptions{})
	for n := range 20 {
		source.Put(sdtest.Resource(n), fmt.Sprint("<first> & ", n))
	}
	// A folder in a file's place makes the receiver fail, which must lose nothing.
	sdtest.Must(t, os.Mkdir(fileOf(sdtest.Resource(7)), 0o700))
	g := rig.Run(t, polled(source)+subscriber("files", "http://"+address+"/push"))
	g.Await("the receiver's error", func(s rig.Status) bool { return strings.Contains(s.Delivery("files", "things").LastError, "503") })
	sdtest.Must(t, os.Remove(fileOf(sdtest.Resource(7))))
	sdtest.Converge(t, source.State, held)

	source.Put(sdtest.Resource(1), "second")
	source.Delete(sdtest.Resource(2))
	sdtest.Converge(t, source.State, held)
}

func TestTheManualsJSONReceiverKeepsInStep(t *testing.T) {
	t.Parallel()
	python, files := corpus.Tool(t, "python3"), t.TempDir()
	address := rig.Reserve(t).String()
	receiver := exec.Command(python, "-I", "-S", "-c", examples(t, "python")[0], address[strings.LastIndex(address, ":")+1:]) // with only the standard library
	receiver.Dir = files
	sdtest.Must(t, receiver.Start())
	t.Cleanup(func() { _, _ = receiver.Process.Kill(), receiver.Wait() })
	held := func() (state map[string]string) {
		query := exec.Command(python, "-c", `import json, sqlite3; print(json.dumps(dict(sqlite3.connect("resources.db").execute("SELECT * FROM resources"))))`)
		query.Dir = files
		out, _ := query.Output() // there is no table at first
		_ = json.Unmarshal(out, &state)
		for uri, data := range state {
			state[uri] = data[strings.LastIndex(data, `"id": `):]
		}
		return state
	}

	context := strings.Join(strings.Fields(examples(t, "json")[1]), " ")
	g := rig.Run(t, received+subscriber("search", "http://"+address+"/push", "format: json", "context: "+context))
	const ns = "http://example.org/ns#"
	push(t, g, `<urn:a> <`+ns+`owner> <urn:c> .`+"\n"+`<urn:a> <`+ns+`price> "1.50"^^<http://www.w3.org/2001/XMLSchema#decimal> .`, "urn:a")
	push(t, g, `<urn:b> <`+ns+`tag> "x" .`, "urn:b")
	want := map[string]string{"urn:a": `"id": "urn:a", "owner": "urn:c", "price": "1.50"}`, "urn:b": `"id": "urn:b", "tags": ["x"]}`}
	sdtest.Converge(t, func() map[string]string { return want }, held)

	push(t, g, "", "urn:a")
	push(t, g, `<urn:b> <`+ns+`tag> "y" .`, "urn:b")
	want = map[string]string{"urn:b": `"id": "urn:b", "tags": ["y"]}`}
	sdtest.Converge(t, func() map[string]string { return want }, held)
}
