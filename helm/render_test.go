// Package helm tests what the chart renders. For the chart on a cluster, see e2e/cluster.
package helm

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
)

// template runs helm template for a release, and returns all that it prints.
func template(t *testing.T, release, values string) (string, error) {
	t.Helper()
	if _, err := exec.LookPath("helm"); err != nil && os.Getenv("SDGATE_TEST_DATA") == "" {
		t.Skip("helm is not installed")
	} else if err != nil {
		t.Fatal(err)
	}
	// A cached result lasts only while the folders that the test listed are unchanged.
	if err := filepath.WalkDir("sdgate", func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
		t.Fatal(err)
	}
	var stderr bytes.Buffer
	cmd := exec.Command("helm", "template", release, "./sdgate", "--kube-version=1.34.0", "--values=-")
	cmd.Stdin, cmd.Stderr = strings.NewReader(values), &stderr
	out, err := cmd.Output()
	if err != nil {
		return stderr.String(), err
	}
	return string(out), nil
}

// object is one rendered manifest.
type object string

// objects are keyed as Kind/name.
type objects map[string]object

func render(t *testing.T, values string) objects {
	t.Helper()
	return renderAs(t, "sdgate", values)
}

func renderAs(t *testing.T, release, values string) objects {
	t.Helper()
	out, err := template(t, release, values)
	if err != nil {
		t.Fatalf("helm template: %v\n%s", err, out)
	}
	all := objects{}
	for text := range strings.SplitSeq(strings.TrimPrefix(out, "---\n"), "\n---\n") {
		o := object(text + "\n")
		key := at[string](t, o, "kind") + "/" + at[string](t, o, "metadata.name")
		if all[key] != "" {
			t.Errorf("%s is rendered twice", key)
		}
		all[key] = o
	}
	return all
}

// at returns the value at a path, or the zero value if the object has none there.
func at[T any](t *testing.T, o object, path string) (value T) {
	t.Helper()
	if o == "" {
		t.Fatalf("the object that should have %s is not rendered", path)
	}
	p, err := yaml.PathString("$." + path)
	if err == nil {
		err = p.Read(strings.NewReader(string(o)), &value)
	}
	if err != nil && !errors.Is(err, yaml.ErrNotFoundNode) && !errors.Is(err, io.EOF) {
		t.Fatalf("%s: %v", path, err)
	}
	return value
}

const (
	pod       = "spec.template.spec."
	container = pod + "containers[0]."
)

// environment lists a Deployment's variables as NAME=value. One from a Secret is NAME=secret/key.
func environment(t *testing.T, deployment object) (list []string) {
	t.Helper()
	type variable struct {
		Name, Value string
		ValueFrom   struct {
			Secret struct{ Name, Key string } `yaml:"secretKeyRef"`
		} `yaml:"valueFrom"`
	}
	for _, v := range at[[]variable](t, deployment, container+"env") {
		if secret := v.ValueFrom.Secret; secret.Name != "" {
			v.Value = secret.Name + "/" + secret.Key
		}
		list = append(list, v.Name+"="+v.Value)
	}
	return list
}
