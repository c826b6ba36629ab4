package config

import (
	"fmt"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
)

// node is YAML with its anchors resolved and its scalars left as typed, so that a token
// such as 0123 or 1e5 stays what it was. It is also how a last good definition is stored.
type node struct {
	Line   int     `json:"line,omitempty"`
	Text   *string `json:"text,omitempty"`
	Items  []*node `json:"items,omitzero"`
	Fields []field `json:"fields,omitzero"`

	size int // about its bytes, with aliases written out
}

type field struct {
	Key   string `json:"key"`
	Line  int    `json:"line,omitempty"`
	Value *node  `json:"value"`
}

func (n *node) isNull() bool { return n.Text == nil && n.Items == nil && n.Fields == nil }

// builder turns the library's syntax tree into nodes.
type builder struct {
	anchors map[string]*node
	aliased int // the size of all aliases so far
	problem *Problem
}

// fail keeps the first problem, of which later ones may be effects.
func (b *builder) fail(line int, message string) {
	if b.problem == nil {
		b.problem = &Problem{Line: line, Message: message}
	}
}

func (b *builder) build(from ast.Node) *node {
	if from == nil || from.GetToken() == nil || b.problem != nil {
		return &node{}
	}
	n := &node{Line: from.GetToken().Position.Line, size: 16 + len(from.GetToken().Value)}
	switch from := from.(type) {
	case *ast.MappingNode:
		b.mapping(n, from.Values...)
	case *ast.MappingValueNode:
		b.mapping(n, from)
	case *ast.SequenceNode:
		n.Items = []*node{}
		for _, item := range from.Values {
			built := b.item(item)
			n.Items, n.size = append(n.Items, built), n.size+built.size
		}
	case *ast.AnchorNode:
		n = b.build(from.Value)
		b.anchors[from.Name.GetToken().Value] = n
	case *ast.AliasNode:
		return b.alias(n.Line, from.Value.GetToken().Value)
	case *ast.TagNode:
		if _, standard := token.ReservedTagKeywordMap[token.ReservedTagKeyword(from.Start.Value)]; !standard {
			b.fail(n.Line, "a value that starts with ! is taken for a tag; put quotes around it")
		}
		return b.build(from.Value)
	case *ast.MappingKeyNode:
		return b.build(from.Value)
	case *ast.LiteralNode:
		n.Text, n.size = &from.Value.Value, n.size+len(from.Value.Value)
	case *ast.NullNode, *ast.CommentGroupNode, *ast.DirectiveNode:
	default:
		n.Text = &from.GetToken().Value
	}
	return n
}

// item builds one of a list. Inside braces, the library takes [urn:a] for a list with a key and a value.
func (b *builder) item(from ast.Node) *node {
	n := b.build(from)
	block, isBlock := from.(*ast.MappingNode)
	if !isBlock || block.Start.Type == token.MappingStartType || len(block.Values) != 1 || len(n.Fields) != 1 {
		return n
	}
	if f := n.Fields[0]; f.Value.Text != nil && strings.HasPrefix(block.Values[0].Value.GetToken().Origin, *f.Value.Text) {
		n.Text, n.Fields = new(f.Key+":"+*f.Value.Text), nil
	}
	return n
}

func (b *builder) alias(line int, name string) *node {
	target := b.anchors[name]
	if target == nil {
		b.fail(line, "a value that starts with * refers to no anchor; put quotes around it")
		return &node{}
	}
	b.aliased += target.size
	if b.aliased > maxAliased {
		b.fail(line, fmt.Sprintf("the aliases stand for over the limit of %d MiB; use fewer, or a folder of files", maxAliased>>20))
	}
	return target
}

func (b *builder) mapping(n *node, pairs ...*ast.MappingValueNode) {
	n.Fields = []field{}
	var merged []*node
	for _, pair := range pairs {
		key, value := b.build(pair.Key), b.build(pair.Value)
		n.size += key.size + value.size
		switch {
		case pair.Key.IsMergeKey() && value.Items != nil:
			merged = append(merged, value.Items...)
		case pair.Key.IsMergeKey():
			merged = append(merged, value)
		case key.Text == nil:
			b.fail(max(key.Line, n.Line), "a key must be text; put quotes around it")
		default:
			n.Fields = append(n.Fields, field{*key.Text, key.Line, value})
		}
	}
	b.merge(n, merged)
}

// merge adds the fields that n lacks, each from the first block that has it.
func (b *builder) merge(n *node, blocks []*node) {
	has := map[string]bool{}
	for _, f := range n.Fields {
		has[f.Key] = true
	}
	for _, block := range blocks {
		if block.Fields == nil {
			b.fail(max(block.Line, n.Line), "only a block can be merged; write <<: *name, where &name marks one")
		}
		for _, f := range block.Fields {
			if !has[f.Key] {
				n.Fields, has[f.Key] = append(n.Fields, f), true
			}
		}
	}
}
