package sdshare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/sdgate/sdgate/fragment"
	"github.com/sdgate/sdgate/internal/iri"
	"github.com/sdgate/sdgate/internal/rdf"
	"github.com/sdgate/sdgate/internal/strictxml"
	"github.com/sdgate/sdgate/internal/xtm"
)

// Snapshot is a whole collection, kept on disk to be split into fragments. Add its
// documents, then call Sort. Close it after use.
type Snapshot struct {
	Dir     string // for scratch files
	Prefix  string // the source's ServerSrcLocatorPrefix
	MaxBody int    // of a fragment

	mediaType string // of its fragments
	parser    rdf.Parser
	graph     *rdf.Graph // one of these two, once a document is added
	topics    *xtm.Store

	spoiledGroup bool // one of the anonymous resources has no fragment
	misnamed     misnamed
}

// CanSplit reports whether a snapshot of this type may turn out to be one that can be split.
func CanSplit(mediaType string) bool { return SyntaxOf(mediaType) <= OtherXML }

// Add reads one document, which came from address. After an error the snapshot is of no use.
func (s *Snapshot) Add(r io.Reader, mediaType, address string, opts strictxml.Options) error {
	s.parser.Base, opts.Charset = iri.WithoutUser(address), cmp.Or(opts.Charset, Param(mediaType, "charset"))
	s.parser.Lenient = true // each resource is checked by itself
	syntax := SyntaxOf(mediaType)
	if !CanSplit(mediaType) {
		return cannotSplit(mediaType)
	}
	if !syntax.IsXML() {
		if syntax.hasGraphs() {
			mediaType = NTriplesType
		}
		text, err := strictxml.UTF8(r, opts.Charset)
		err = cmp.Or(err, s.useGraph(essence(mediaType)))
		if err != nil {
			return err
		}
		return ReadRDF(&s.parser, syntax, text)
	}

	scanner, root, err := strictxml.Open(strictxml.MarkControls(r), opts)
	syntax = syntaxOfRoot(syntax, root.Name)
	switch {
	case isHTML(root):
		err = errHTML
	case err != nil:
	case syntax == XTM:
		err = s.addTopics(scanner, root)
	case syntax == RDFXML:
		err = cmp.Or(checkRDFRoot(&root), s.useGraph(RDFXMLType))
		if err == nil {
			err = s.parser.XML(scanner, root)
		}
	default:
		err = cannotSplit(mediaType)
	}
	if err != nil {
		return err
	}
	return scanner.Finish()
}

// AddStatement adds one that was made from something other than RDF.
func (s *Snapshot) AddStatement(statement rdf.Statement) error {
	if err := s.useGraph(NTriplesType); err != nil {
		return err
	}
	return s.graph.Add(statement)
}

// spoiledBy is no IRI, so no valid statement has it.
const spoiledBy = "spoiled by"

// Spoil has a resource be present, but give a problem in place of its fragment.
func (s *Snapshot) Spoil(resource string, cause error) error {
	return s.AddStatement(rdf.Statement{Subject: rdf.Term{Kind: rdf.IRI, Value: resource}, Predicate: spoiledBy, Object: rdf.Term{Kind: rdf.Literal, Value: cause.Error()}})
}

func cannotSplit(mediaType string) error {
	return fmt.Errorf("a snapshot in %q cannot be split; only XTM, RDF/XML, N-Triples, N-Quads, Turtle and TriG can", essence(mediaType))
}

var (
	errMixed   = errors.New("its chunks mix RDF and Topic Maps")
	errSpoiled = errors.New("it holds a control character, which XML does not allow")
)

func (s *Snapshot) useGraph(mediaType string) error {
	if s.topics != nil {
		return errMixed
	}
	if s.graph == nil {
		// Spooled IRIs are written out in full, where a fragment abbreviates them.
		s.graph, s.mediaType = rdf.NewGraph(s.Dir, 4*s.MaxBody), mediaType
		var last string
		s.parser.Emit = func(statement rdf.Statement) error {
			if subject := statement.Subject; subject.Value != last && subject.Kind == rdf.IRI {
				last = subject.Value
				s.misnamed.note(last)
			}
			return s.graph.Add(statement)
		}
	}
	return nil
}

func (s *Snapshot) addTopics(scanner *strictxml.Scanner, root strictxml.Token) error {
	if s.graph != nil {
		return errMixed
	}
	if s.topics == nil {
		s.topics, s.mediaType = xtm.NewStore(s.Dir, s.Prefix, s.MaxBody), XTMType
		s.topics.Named = s.misnamed.note
	}
	return s.topics.Add(scanner, root)
}

// Sort ends the adding, and returns the number of resources.
func (s *Snapshot) Sort(ctx context.Context) (resources int, err error) {
	if s.topics != nil {
		resources, _ = s.topics.Topics()
		return resources, s.topics.Sort(ctx)
	}
	if err := cmp.Or(s.useGraph(RDFXMLType), s.graph.Sort(ctx)); err != nil {
		return 0, err
	}
	for d, err := range s.graph.AnonymousDescriptions {
		if err != nil {
			return 0, err
		}
		s.spoiledGroup = s.spoiledGroup || s.graphPart(d).Problem != nil
	}
	return s.graph.Resources(), nil
}

// Close frees the disk space.
func (s *Snapshot) Close() {
	if s.graph != nil {
		s.graph.Close()
	}
	if s.topics != nil {
		s.topics.Close()
	}
}

// Presence is what a snapshot has of a resource.
type Presence int

// A bare topic is in the snapshot, and yet counts as deleted.
const (
	Absent Presence = iota
	Bare
	Present
)

// Find returns the most that the snapshot has under any of a resource's identifiers.
func (s *Snapshot) Find(ids []fragment.Identifier) (Presence, error) {
	// What is spoiled has another name than before, and what another map holds is not known.
	if s.spoiledGroup && rdf.IsAnonymous(ids[0].IRI) || s.Unread() != "" {
		return Present, nil
	}
	most := Absent
	for _, id := range ids {
		if s.misnamed.mayMean(id.IRI) {
			return Present, nil
		}
		if s.graph != nil {
			if found, err := s.graph.Describes(id.IRI); found || err != nil {
				return Present, err
			}
		} else if found, bare := s.topics.Find(id); bare {
			most = Bare
		} else if found {
			return Present, nil
		}
	}
	return most, nil
}

// Part is one resource of a snapshot.
type Part struct {
	Identifiers []fragment.Identifier
	Fragment    *fragment.Fragment
	Problem     error // why it has no fragment
}

// Parts yields every resource. An error is one of the disk, and ends the snapshot's use.
func (s *Snapshot) Parts() iter.Seq2[Part, error] {
	return func(yield func(Part, error) bool) {
		if s.topics != nil {
			for f, err := range s.topics.Fragments() {
				if !yield(s.topicPart(f), err) {
					return
				}
			}
			return
		}
		for d, err := range s.graph.Descriptions() {
			if !yield(s.graphPart(d), err) {
				return
			}
		}
	}
}

// Part returns one resource of an RDF snapshot. It has no fragment if there is no such resource.
func (s *Snapshot) Part(resource string) (Part, error) {
	d, err := s.graph.Description(resource)
	return s.graphPart(d), err
}

func (s *Snapshot) tooLarge() error {
	return fmt.Errorf("the fragment is over the NATS max_payload of %d bytes", s.MaxBody)
}

func (s *Snapshot) topicPart(f xtm.Fragment) Part {
	if f.Body == nil {
		return Part{Identifiers: f.Identifiers, Problem: s.tooLarge()}
	}
	if strictxml.IsSpoiled(string(f.Body)) {
		return Part{Identifiers: f.Identifiers, Problem: errSpoiled}
	}
	checked, err := Document{Identifiers: f.Identifiers, MediaType: s.mediaType, Prefix: s.Prefix, Body: f.Body}.Fragment()
	return Part{f.Identifiers, checked, err}
}

func (s *Snapshot) graphPart(d rdf.Description) Part {
	ids := []fragment.Identifier{{Kind: fragment.Resource, IRI: d.Resource}}
	if d.Statements == nil {
		return Part{Identifiers: ids, Problem: s.tooLarge()}
	}
	for _, statement := range d.Statements {
		if statement.Predicate == spoiledBy {
			return Part{Identifiers: ids, Problem: errors.New(statement.Object.Value)}
		} else if err := statement.Check(); err != nil {
			return Part{Identifiers: ids, Problem: err}
		} else if slices.ContainsFunc([]string{statement.Subject.Value, statement.Predicate, statement.Object.Value, statement.Object.Datatype}, strictxml.IsSpoiled) {
			return Part{Identifiers: ids, Problem: errSpoiled}
		}
	}
	f, err := Describe(ids, d.Statements, s.mediaType, s.Prefix)
	return Part{ids, f, err}
}

// Describe returns the fragment that holds some statements, in RDF/XML or else as N-Triples,
// which is Turtle too.
func Describe(ids []fragment.Identifier, statements []rdf.Statement, mediaType, prefix string) (*fragment.Fragment, error) {
	digest, labels := rdf.Digest(statements), &rdf.Labels{Prefix: "b"}
	f := &fragment.Fragment{Identifiers: ids, MediaType: mediaType, Prefix: prefix, Digest: fragment.Key(digest[:])}
	size := 2 * len(rdf.OpenXML)
	for _, s := range statements {
		size += s.Size()
	}
	body := make([]byte, 0, size)
	if mediaType != RDFXMLType {
		f.Body = rdf.AppendNTriples(body, statements, labels)
		return f, nil
	}
	body, err := rdf.AppendXML(append(body, rdf.OpenXML...), statements, labels)
	if err != nil {
		return nil, err
	}
	f.Body = append(body, "\n"+rdf.CloseXML...)
	return f, nil
}

// Leftover says what no fragment holds, or "".
func (s *Snapshot) Leftover() string {
	if s.topics != nil {
		if _, bare := s.topics.Topics(); bare > 0 {
			return fmt.Sprintf("topics with no name, occurrence or role, which travel only as stubs: %d", bare)
		}
	}
	return ""
}

// Unread says which other documents the snapshot refers to for a part of itself, or "".
func (s *Snapshot) Unread() string {
	if s.topics == nil || len(s.topics.Merged) == 0 {
		return ""
	}
	return fmt.Sprintf("the snapshot merges in %.500q, which is not read; so its topics may be missing, and no resync deletes any", s.topics.Merged)
}
