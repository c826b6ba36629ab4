package sdshare

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"strings"
	"unicode/utf8"

	"github.com/sdgate/sdgate/fragment"
	"github.com/sdgate/sdgate/internal/iri"
	"github.com/sdgate/sdgate/internal/rdf"
	"github.com/sdgate/sdgate/internal/strictxml"
	"github.com/sdgate/sdgate/internal/xtm"
)

// Document is a fragment as it arrived, with what its feed entry said of it.
type Document struct {
	Identifiers []fragment.Identifier
	MediaType   string // the type that it must be valid in
	Prefix      string
	Address     string // what relative IRIs resolve against
	Body        []byte
	strictxml.Options
}

// Fragment checks the document and makes it ready for inlining, with its meaning intact.
//
// The result is a deletion only if the document is complete, valid and empty.
func (d Document) Fragment() (*fragment.Fragment, error) {
	name, params, err := mime.ParseMediaType(d.MediaType)
	if err != nil && !errors.Is(err, mime.ErrInvalidMediaParameter) || !atomCarries(name) {
		return nil, fmt.Errorf("%q is not a media type that Atom can carry", d.MediaType)
	}
	syntax := SyntaxOf(name)
	d.Charset = cmp.Or(d.Charset, params["charset"])
	if syntax != Binary {
		delete(params, "charset") // the feed's encoding takes over
	}
	f := &fragment.Fragment{Identifiers: d.Identifiers, Prefix: d.Prefix, MediaType: mime.FormatMediaType(name, params)}

	switch {
	case syntax.IsXML():
		err = d.readXML(f, syntax)
	case !IsHTML(name) && looksLikeHTML(d.Body):
		err = errHTML
	case syntax == Binary:
		err = d.readBinary(f)
	default:
		err = d.readText(f, syntax)
	}
	if err != nil {
		return nil, fmt.Errorf("not valid as %s: %w", name, err)
	}
	if f.Deleted {
		gone := Deletion(f.Identifiers, f.MediaType, f.Prefix)
		gone.IfPresent = f.IfPresent
		return gone, nil
	}
	return f, nil
}

// XTMVersionType returns the media type of a version of XTM.
func XTMVersionType(version string) string { return XTMType + "; version=" + version }

// syntaxOfRoot refines a generic XML type by the document's root element.
func syntaxOfRoot(syntax Syntax, root strictxml.Name) Syntax {
	switch {
	case syntax == OtherXML && root.Is(rdf.Namespace, "RDF"):
		return RDFXML
	case syntax == OtherXML && xtm.IsRoot(root):
		return XTM
	}
	return syntax
}

func (d Document) readXML(f *fragment.Fragment, syntax Syntax) error {
	s, root, err := strictxml.Open(bytes.NewReader(d.Body), d.Options)
	if !IsHTML(f.MediaType) && (isHTML(root) || err != nil && looksLikeHTML(d.Body)) {
		return errHTML
	} else if err != nil {
		return err
	}
	inline := s.Copy()
	syntax = syntaxOfRoot(syntax, root.Name)
	switch syntax {
	case XTM:
		err = d.readXTM(f, s, root)
	case RDFXML:
		err = d.readRDFXML(f, s, &inline.Root)
	}
	if err != nil {
		return err
	}
	f.Body, err = inline.Bytes()
	if err != nil {
		return err
	}
	if syntax == OtherXML {
		digestBytes(f)
	}
	return s.Finish()
}

func (d Document) readXTM(f *fragment.Fragment, s *strictxml.Scanner, root strictxml.Token) error {
	m, err := xtm.Read(s, root, d.Prefix)
	if err != nil {
		return err
	}
	if len(d.Identifiers) == 0 {
		return errors.New("its entry has no identifier")
	}
	ids, found, bare := m.Match(d.Identifiers)
	if !found && !m.IsEmpty() {
		// A receiver would take this for a deletion.
		return fmt.Errorf("no topic in it has the entry's identifier %s", d.Identifiers[0].IRI)
	}
	digest := m.Digest()
	f.MediaType, f.Identifiers, f.Digest = XTMVersionType(m.Version), ids, fragment.Key(digest[:])
	f.Deleted, f.IfPresent = !found || bare, bare
	return nil
}

func (d Document) readRDFXML(f *fragment.Fragment, s *strictxml.Scanner, root *strictxml.Token) error {
	f.MediaType = RDFXMLType
	_, base, err := d.readRDF(f, func(p *rdf.Parser) error { return p.XML(s, *root) })
	if err != nil {
		return err
	}
	if base != "" {
		root.SetXML("base", baseOf(root, base))
	}
	return checkRDFRoot(root)
}

// checkRDFRoot is needed because nearly any XML, an error report too, reads as a
// description of something unnamed.
func checkRDFRoot(root *strictxml.Token) error {
	_, about := root.Attr(rdf.Namespace, "about")
	if _, id := root.Attr(rdf.Namespace, "ID"); !about && !id && !root.Name.Is(rdf.Namespace, "RDF") {
		return fmt.Errorf("the root is <%s>, which is not rdf:RDF and has no rdf:about", root.Name)
	}
	return nil
}

// readRDF sets the fragment's digest, and returns what it says and the base that it needs, if any.
func (d Document) readRDF(f *fragment.Fragment, read func(*rdf.Parser) error) (statements []rdf.Statement, base string, err error) {
	statements = make([]rdf.Statement, 0, 8)
	size := 0
	p := rdf.Parser{Base: iri.WithoutUser(d.Address), Emit: func(s rdf.Statement) error {
		statements = append(statements, s)
		size += s.Size()
		if size > 1<<20+100*len(d.Body) {
			return errors.New("its IRIs expand to over 100 times its size, which is the limit")
		}
		return nil
	}}
	if err := read(&p); err != nil {
		return nil, "", err
	}
	digest := rdf.Digest(statements)
	f.Digest, f.Deleted = fragment.Key(digest[:]), len(statements) == 0
	switch p.Reliance {
	case rdf.OnPath:
		return statements, iri.Public(p.Base), nil
	case rdf.OnQuery:
		return statements, p.Base, nil
	}
	return statements, "", nil
}

func (d Document) readText(f *fragment.Fragment, syntax Syntax) error {
	decoded, err := strictxml.UTF8(bytes.NewReader(d.Body), d.Charset)
	if err != nil {
		return err
	}
	f.Body, err = io.ReadAll(decoded)
	if err != nil {
		return err
	}
	if !utf8.Valid(f.Body) {
		return errors.New("invalid UTF-8; another encoding must be named in Content-Type")
	}
	if syntax == OtherText {
		if i := strictxml.IndexIllegal(string(f.Body)); i >= 0 {
			return fmt.Errorf("byte %d is a control character, which Atom cannot carry as text", i)
		}
		digestBytes(f)
		return nil
	}

	statements, base, err := d.readRDF(f, func(p *rdf.Parser) error { return ReadRDF(p, syntax, bytes.NewReader(f.Body)) })
	if syntax.hasGraphs() {
		f.MediaType, f.Body = NTriplesType, rdf.AppendNTriples(nil, statements, &rdf.Labels{Prefix: "b"})
		return err
	}
	f.Body = rdf.EscapeControls(f.Body)
	if directive := append(rdf.AppendIRI([]byte("@base "), base), " .\n"...); base != "" && !bytes.HasPrefix(f.Body, directive) {
		f.Body = append(directive, f.Body...)
	}
	return err
}

// ReadRDF reads a document of an RDF syntax, in UTF-8.
func ReadRDF(p *rdf.Parser, syntax Syntax, r io.Reader) error {
	switch syntax {
	case NTriples:
		return p.NTriples(r)
	case NQuads:
		return p.NQuads(r)
	case TriG:
		return p.TriG(r)
	case Turtle:
		return p.Turtle(r)
	}
	s, root, err := strictxml.Open(r, strictxml.Options{})
	if err != nil {
		return err
	}
	return cmp.Or(p.XML(s, root), s.Finish())
}

func (d Document) readBinary(f *fragment.Fragment) error {
	f.Body = d.Body
	digestBytes(f)
	name := essence(f.MediaType)
	if isJSON := name == "application/json" || strings.HasSuffix(name, "+json"); isJSON && !f.Deleted {
		return json.Unmarshal(bytes.TrimPrefix(d.Body, []byte("\uFEFF")), new(json.RawMessage))
	}
	return nil
}

// digestBytes serves for a syntax whose meaning is unknown, so that only no bytes are empty.
func digestBytes(f *fragment.Fragment) {
	f.Digest, f.Deleted = fragment.DigestOf(f.MediaType, f.Body), len(f.Body) == 0
}
