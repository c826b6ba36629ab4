package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/sdgate/sdgate/internal/strictxml"
)

// node is YAML with its anchors resolved and its scalars left as typed, so that a token
// such as 0123 or 1e5 stays what it was. It is also how a last good definition is stored.
type node struct {
	Line   int     `json:"line,omitempty"`
	Text   *string `json:"text,omitempty"`
	Items  []*node `json:"items,omitzero"`
	Fields []field `json:"fields,omitzero"`
}

type field struct {
	Key   string `json:"key"`
	Line  int    `json:"line,omitempty"`
	Value *node  `json:"value"`
}

func (n *node) isNull() bool { return n.Text == nil && n.Items == nil && n.Fields == nil }

// maxNesting is far more than any definition has. The parser's time grows with its square.
const maxNesting = 100

// parse returns the documents of a file, or where it stops being YAML.
func parse(content []byte) ([]*node, *Problem) {
	decoded, _ := strictxml.UTF8(bytes.NewReader(content), "") // only a label can be unknown
	text, err := io.ReadAll(decoded)
	if err != nil || !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return nil, &Problem{Message: "the file is not UTF-8; save it as UTF-8"}
	}
	tokens := lexer.Tokenize(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)))
	if t := tooDeep(tokens); t != nil {
		return nil, &Problem{Line: t.Position.Line, Message: fmt.Sprintf("nested over %d deep", maxNesting)}
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		return nil, syntaxProblem(err)
	}
	b := builder{anchors: map[string]*node{}}
	var documents []*node
	for _, document := range file.Docs {
		documents = append(documents, b.build(document.Body))
	}
	return documents, b.problem
}

func tooDeep(tokens token.Tokens) *token.Token {
	depth := 0
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			depth++
		case token.SequenceEndType, token.MappingEndType:
			depth--
		}
		if depth > maxNesting || t.Type == token.SequenceEntryType && t.Position.Column > 10*maxNesting {
			return t
		}
	}
	return nil
}

// syntaxProblem leaves out the library's excerpt of the file, which may show a secret.
func syntaxProblem(err error) *Problem {
	p := &Problem{Message: "not valid YAML"}
	if e, ok := errors.AsType[yaml.Error](err); ok && e.GetToken() != nil {
		p.Line, p.Message = e.GetToken().Position.Line, "not valid YAML: "+e.GetMessage()
		if strings.Contains(e.GetToken().Origin, "\t") {
			p.Message += "; indent with spaces, not tabs"
		} else {
			p.Message += `; check the indentation, and put quotes around "*", and around ${…} inside braces or brackets`
		}
	}
	return p
}

type builder struct {
	anchors map[string]*node
	problem *Problem
}

func (b *builder) build(from ast.Node) *node {
	if from == nil || from.GetToken() == nil {
		return &node{}
	}
	n := &node{Line: from.GetToken().Position.Line}
	switch from := from.(type) {
	case *ast.MappingNode:
		b.mapping(n, from.Values...)
	case *ast.MappingValueNode:
		b.mapping(n, from)
	case *ast.SequenceNode:
		n.Items = []*node{}
		for _, item := range from.Values {
			n.Items = append(n.Items, b.build(item))
		}
	case *ast.AnchorNode:
		n = b.build(from.Value)
		b.anchors[from.Name.GetToken().Value] = n
	case *ast.AliasNode:
		if target := b.anchors[from.Value.GetToken().Value]; target != nil {
			return target
		}
		b.problem = &Problem{Line: n.Line, Message: "a value that starts with * refers to no anchor; put quotes around it"}
	case *ast.TagNode:
		return b.build(from.Value)
	case *ast.MappingKeyNode:
		return b.build(from.Value)
	case *ast.LiteralNode:
		n.Text = &from.Value.Value
	case *ast.NullNode, *ast.CommentGroupNode, *ast.DirectiveNode:
	default:
		n.Text = &from.GetToken().Value
	}
	return n
}

func (b *builder) mapping(n *node, pairs ...*ast.MappingValueNode) {
	n.Fields = []field{}
	var merged []*node
	for _, pair := range pairs {
		key, value := b.build(pair.Key), b.build(pair.Value)
		switch {
		case pair.Key.IsMergeKey():
			merged = append(append(merged, value), value.Items...)
		case key.Text == nil:
			b.problem = &Problem{Line: key.Line, Message: "a key must be text; put quotes around it"}
		default:
			n.Fields = append(n.Fields, field{*key.Text, key.Line, value})
		}
	}
	for _, from := range merged {
		for _, f := range from.Fields {
			if !slices.ContainsFunc(n.Fields, func(own field) bool { return own.Key == f.Key }) {
				n.Fields = append(n.Fields, f)
			}
		}
	}
}
