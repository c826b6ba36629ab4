package sdshare

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/sdgate/sdgate/fragment"
	"github.com/sdgate/sdgate/internal/strictxml"
)

// Prepare does for a fragment that a Go program has made what Document.Fragment does for one
// from outside. It returns a copy that means the same inside a feed, and cannot harm the entries
// around it. Unlike a Document, it need not be valid RDF or XTM, and keeps its bytes if it can.
func Prepare(f fragment.Fragment) (_ *fragment.Fragment, err error) {
	for _, id := range f.Identifiers {
		if strictxml.Unwrap(id.IRI) != id.IRI {
			return nil, fmt.Errorf("the identifier %.200q has a line break, or a blank at one end, which a subscriber would drop", id.IRI)
		}
	}
	if f.MediaType != "" && !atomCarries(essence(f.MediaType)) {
		return nil, fmt.Errorf("%.100q is not a media type that Atom can carry", f.MediaType)
	}
	switch {
	case len(f.Body) == 0:
		return &f, nil
	case SyntaxOf(f.MediaType).IsXML():
		f.Body, err = inlineXML(&f)
	case isText(f.MediaType) && (!utf8.Valid(f.Body) || strictxml.IndexIllegal(string(f.Body)) >= 0):
		err = errors.New("text must be UTF-8, with no control character")
	}
	if err != nil {
		return nil, fmt.Errorf("not valid as %s: %w", essence(f.MediaType), err)
	}

	// In SDShare it is the body that tells of a deletion.
	read, _ := Document{Identifiers: f.Identifiers, MediaType: f.MediaType, Prefix: f.Prefix, Body: f.Body}.Fragment() // nil if its meaning is unknown
	switch isEmpty := read != nil && read.Deleted; {
	case isEmpty && !f.Deleted:
		return nil, errors.New("the body says nothing of the resource, which a subscriber takes for its deletion; if it is one, set Deleted")
	case f.Deleted && !isEmpty:
		gone := Deletion(f.Identifiers, f.MediaType, f.Prefix)
		f.MediaType, f.Body = gone.MediaType, gone.Body
	}
	return &f, nil
}

func inlineXML(f *fragment.Fragment) ([]byte, error) {
	s, _, err := OpenLogged(f)
	if err != nil {
		return nil, err
	}
	rewritten, err := s.Copy().Bytes()
	if err == nil {
		err = s.Finish()
	}
	if err == nil && canInline(f.Body) {
		return f.Body, nil
	}
	return rewritten, err
}

// canInline reports whether a well-formed document has no prolog, and would inherit no namespace.
func canInline(document []byte) bool {
	const open = `<content xmlns="` + ownNamespace + `">`
	s, _, err := strictxml.Open(io.MultiReader(strings.NewReader(open), bytes.NewReader(document), strings.NewReader("</content>")), strictxml.Options{})
	for err == nil {
		var t strictxml.Token
		t, err = s.Next()
		if t.Kind == strictxml.Start && t.Name.Space == ownNamespace || t.Kind == strictxml.Text && s.Depth() == 1 && !strictxml.IsBlank(t.Text) {
			return false
		}
	}
	return errors.Is(err, io.EOF)
}
