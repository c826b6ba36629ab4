package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/sdgate/sdgate/internal/strictxml"
)

const (
	defaultFile = "sdgate.yaml"
	maxFile     = 4 << 20
)

// inputs is what one load has read from disk, by path: contents, or errors. A mounted
// ConfigMap changes by a swap of links, which ends any file watch, so they are compared.
type inputs map[string]string

// listing is the key of the list of configuration files.
const listing = ""

func (in inputs) note(key, content string, err error) {
	in[key] = "=" + content
	if err != nil {
		in[key] = "!" + err.Error()
	}
}

// again returns what the same load would read now.
func (in inputs) again(config string) inputs {
	now := inputs{}
	for path := range in {
		if path == listing {
			_, _ = now.list(config) // an error is noted, like any other change
		} else {
			_, _ = now.read(path)
		}
	}
	return now
}

// list returns the files that SDGATE_CONFIG stands for.
func (in inputs) list(config string) (files []string, err error) {
	defer func() { in.note(listing, strings.Join(files, "\n"), err) }()
	if config == "" {
		if _, err := os.Stat(defaultFile); errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		config = defaultFile
	}
	if info, err := os.Stat(config); err != nil || !info.IsDir() {
		return []string{config}, nil // reading it will tell what is wrong
	}
	entries, err := os.ReadDir(config)
	for _, entry := range entries {
		path := filepath.Join(config, entry.Name())
		_, isYAML := among([]string{".yaml", ".yml"}, filepath.Ext(path))
		if info, err := os.Stat(path); isYAML && entry.Name()[0] != '.' && (err != nil || !info.IsDir()) {
			files = append(files, path)
		}
	}
	return files, err
}

func (in inputs) read(path string) (content []byte, err error) {
	defer func() { in.note(path, string(content), err) }()
	file, err := os.Open(path)
	if err == nil {
		defer func() { _ = file.Close() }()
		content, err = io.ReadAll(http.MaxBytesReader(nil, file, maxFile))
	}
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, e.Err
	} else if err != nil {
		return nil, fmt.Errorf("it is over the limit of %d MiB", maxFile>>20)
	}
	return content, nil
}

var reference = regexp.MustCompile(`\$?\$\{[^}]*\}?`)

// Escape returns the value to write in a file for a text to be read as it is.
func Escape(text string) string { return reference.ReplaceAllString(text, "$$$0") }

// expand resolves ${env:NAME} and ${file:PATH}. A relative path starts at dir, and $${ is a plain ${.
func (in inputs) expand(text, dir string) (expanded string, err error) {
	expanded = reference.ReplaceAllStringFunc(text, func(ref string) string {
		if strings.HasPrefix(ref, "$$") {
			return ref[1:]
		}
		value, failure := in.resolve(ref, dir)
		if err == nil {
			err = failure
		}
		return value
	})
	return expanded, err
}

func (in inputs) resolve(ref, dir string) (string, error) {
	inner, closed := strings.CutSuffix(ref[2:], "}")
	kind, name, _ := strings.Cut(inner, ":")
	kind, name = strings.ToLower(kind), strings.TrimSpace(name)
	switch {
	case closed && kind == "env" && name != "":
		value, set := os.LookupEnv(name)
		if !set {
			return "", fmt.Errorf("the environment variable %s is not set", name)
		}
		return strings.TrimRight(value, "\r\n"), nil
	case closed && kind == "file" && name != "":
		if !filepath.IsAbs(name) {
			name = filepath.Join(dir, name)
		}
		content, err := in.read(name)
		if err != nil {
			return "", fmt.Errorf("cannot read %s: %w", name, err)
		}
		decoded, _ := strictxml.UTF8(bytes.NewReader(content), "") // only a label can be unknown
		content, err = io.ReadAll(decoded)
		return strings.TrimRight(string(content), "\r\n"), err
	}
	return "", errors.New("a reference is ${env:NAME} or ${file:PATH}; for a plain ${, write $${")
}
