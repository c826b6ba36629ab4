package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/sdgate/sdgate/internal/strictxml"
)

// These are far more than a file needs. The parser's time grows with the square of the
// first two, and what a few aliases stand for can double with each line.
const (
	maxNesting = 100
	maxKeys    = 20_000
	maxAliased = 4 * maxFile
)

// parse returns the documents of a file, or where it stops being YAML.
func parse(content []byte) ([]*node, *Problem) {
	decoded, _ := strictxml.UTF8(bytes.NewReader(content), "") // only a label can be unknown
	text, err := io.ReadAll(decoded)
	if bad := bytes.IndexAny(text, "\x00\uFFFD"); err != nil || bad >= 0 { // U+FFFD matches any bad byte
		return nil, &Problem{Line: lineAt(text, max(bad, 0)), Message: "the file is not UTF-8; save it as UTF-8"}
	}
	tokens := lexer.Tokenize(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)))
	if problem := overLimit(tokens); problem != nil {
		return nil, problem
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		return nil, syntaxProblem(err, text)
	}
	b := builder{anchors: map[string]*node{}}
	var documents []*node
	for _, document := range file.Docs {
		documents = append(documents, b.build(document.Body))
	}
	return documents, b.problem
}

func overLimit(tokens token.Tokens) *Problem {
	depth, keys := 0, 0
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			depth++
		case token.SequenceEndType, token.MappingEndType:
			depth--
		case token.MappingValueType, token.MappingKeyType, token.DocumentHeaderType, token.DocumentEndType:
			keys++
		}
		if depth > maxNesting || t.Type == token.SequenceEntryType && t.Position.Column > 10*maxNesting {
			return &Problem{Line: t.Position.Line, Message: fmt.Sprintf("nested over %d deep", maxNesting)}
		}
		if keys > maxKeys {
			return &Problem{Line: t.Position.Line, Message: fmt.Sprintf("over the limit of %d keys in a file; use a folder of files", maxKeys)}
		}
	}
	return nil
}

// quotedInput is where a message of the library repeats the file.
var quotedInput = regexp.MustCompile(`(?s):? *".*`)

// syntaxProblem leaves out what the library shows of the file, which may be a secret.
func syntaxProblem(err error, text []byte) *Problem {
	p := &Problem{Line: 1, Message: "not valid YAML"}
	if e, ok := errors.AsType[yaml.Error](err); ok && e.GetToken() != nil {
		p.Line, p.Message = e.GetToken().Position.Line, "not valid YAML: "+quotedInput.ReplaceAllString(e.GetMessage(), "")
		if strings.Contains(e.GetToken().Origin, "\t") {
			p.Message += "; indent with spaces, not tabs"
		} else {
			p.Message += `; check the indentation, and put quotes around a value that starts with a sign such as *, and around ${…} inside braces or brackets`
		}
	}
	if at := bytes.IndexRune(text, '\u00A0'); at >= 0 {
		p.Message += fmt.Sprintf("; line %d has a no-break space, which YAML does not take for a space", lineAt(text, at))
	}
	return p
}

func lineAt(text []byte, offset int) int {
	return 1 + bytes.Count(text[:offset], []byte("\n"))
}
