package sdshare

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/sdgate/sdgate/fragment"
	"github.com/sdgate/sdgate/internal/iri"
	"github.com/sdgate/sdgate/internal/strictxml"
	"github.com/sdgate/sdgate/internal/xtm"
)

// ReasonHeader says why an entry was refused, since the body may hold only its id.
const ReasonHeader = "Sdgate-Reason"

// RefuseEntry answers a push of which one entry cannot be applied. The proposal wants its id
// and nothing else.
func RefuseEntry(w http.ResponseWriter, id, reason string) {
	printable := func(r rune) rune {
		if r < ' ' || r > '~' {
			return '?'
		}
		return r
	}
	w.Header().Set(ReasonHeader, strings.Map(printable, fmt.Sprintf("%.500s", reason)))
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(http.StatusInternalServerError)
	_, _ = io.WriteString(w, id)
}

// envelopeDepth is the feed, entry and content around a fragment.
const envelopeDepth = 3

// Pushed is an entry of a pushed feed, with its content taken out and not yet checked.
type Pushed struct {
	ID string
	Document
	Former  []fragment.Former
	Deleted bool  // a gateway says so
	Problem error // why there is no Document

	updated time.Time
	via     []string
	rebase  string // what a topic map's relative links resolve against
}

// inherited is what an element takes over from those around it.
type inherited struct {
	base, language string
	hasBase        bool // base is not just the address
}

func (in inherited) at(t *strictxml.Token) inherited {
	_, hasBase := t.Attr(strictxml.Namespace, "base")
	if language, ok := t.Attr(strictxml.Namespace, "lang"); ok {
		in.language = language
	}
	return inherited{baseOf(t, in.base), in.language, in.hasBase || hasBase}
}

// meter is a reader that bounds what is kept of it, by returning an error. Entities, and
// what each entry inherits, can make the entries far larger than their feed.
type meter interface{ Keep(bytes int) error }

// ReadPush reads a feed that was pushed to address. It fails unless the whole document is
// sound. What is wrong with a single entry is left to its Fragment method.
// If r is a meter, it is told the size of each entry.
func ReadPush(r io.Reader, address string, opts strictxml.Options) ([]*Pushed, error) {
	keep := func(int) error { return nil }
	if m, ok := r.(meter); ok {
		keep = m.Keep
	}
	depth := cmp.Or(opts.MaxDepth, strictxml.DefaultMaxDepth)
	s, root, err := openFeed(r, strictxml.Options{Charset: opts.Charset, MaxDepth: depth + envelopeDepth})
	if err != nil {
		return nil, err
	}
	var entries []*Pushed
	prefix, charged, in := "", 0, inherited{base: address}.at(&root)
	for t := range s.Children() {
		switch {
		case isPrefix(t.Name):
			prefix = strictxml.Unwrap(s.Text())
		case len(entries) > 0 && entries[len(entries)-1].Problem != nil:
			// The feed will be refused, so the rest need not be kept.
		case t.Name.Is(atomNamespace, "entry"):
			e := readPushed(s, in.at(&t))
			// Each entry is logged with the prefix, which most feeds give first.
			charged += len(prefix)
			if err := keep(e.size() + len(prefix)); err != nil {
				return nil, err
			}
			entries = append(entries, e)
		}
	}
	for _, e := range entries {
		e.Prefix, e.MaxDepth = cmp.Or(prefix, address), depth
	}
	if err := s.Finish(); err != nil {
		return nil, err
	}
	return entries, keep(max(len(entries)*len(prefix)-charged, 0))
}

func (e *Pushed) size() int {
	const overhead = 100 // about what an entry takes beyond the least XML that can say it
	size := overhead + len(e.ID) + len(e.Body) + len(e.MediaType) + len(e.Address)
	for _, id := range e.Identifiers {
		size += len(id.IRI)
	}
	for _, id := range e.Former {
		size += len(id.IRI)
	}
	for _, log := range e.via {
		size += len(log)
	}
	return size
}

func readPushed(s *strictxml.Scanner, in inherited) *Pushed {
	e, contents := &Pushed{}, 0
	for t := range s.Children() {
		switch {
		case t.Name.Is(atomNamespace, "id"):
			e.ID = strings.TrimSpace(s.Text())
		case t.Name.Is(atomNamespace, "updated"):
			// Nothing depends on it, so one that cannot be read or stored is no fault.
			if at, err := time.Parse(time.RFC3339, strings.TrimSpace(s.Text())); err == nil && at.Year() > 0 && at.Year() < 9999 {
				e.updated = at
			}
		case t.Name.Is(atomNamespace, "content"):
			contents++
			e.Problem = e.readContent(s, t, in.at(&t))
		case t.Name.Is(ownNamespace, "via"):
			e.via = append(e.via, strings.TrimSpace(s.Text()))
		case t.Name.Is(ownNamespace, "deleted"):
			e.Deleted = true
		default:
			readIdentifier(s, &t, &e.Identifiers, &e.Former)
		}
	}
	e.Identifiers = distinct(e.Identifiers)
	switch {
	case len(e.Identifiers) == 0:
		e.Problem = errors.New("the entry has no TopicSI, TopicSL, TopicII or resource")
	case contents == 0:
		e.Problem = errors.New("the entry has no content; a link is never fetched in its place")
	case contents > 1:
		e.Problem = errors.New("the entry has more than one content")
	}
	return e
}

// atomTypes are the types of content that Atom has its own words for.
var atomTypes = map[string]string{"text": "text/plain", "html": "text/html", "xhtml": "application/xhtml+xml"}

// readContent follows RFC 4287, section 4.1.3.3. Ontopia gives its XML no type.
func (e *Pushed) readContent(s *strictxml.Scanner, content strictxml.Token, in inherited) error {
	declared := strings.TrimSpace(content.Get("type"))
	e.MediaType, e.Address, e.Charset = cmp.Or(atomTypes[strings.ToLower(declared)], declared), in.base, "utf-8"

	var text strings.Builder
	elements := 0
	for depth := s.Depth(); s.Depth() >= depth; {
		t, err := s.Next()
		if err == nil && t.Kind == strictxml.Start {
			elements++
			err = e.extract(s, in)
		}
		if err != nil {
			return err
		}
		if t.Kind == strictxml.Text {
			text.WriteString(t.Text)
		}
	}

	blank := strictxml.IsBlank(text.String())
	switch _, remote := content.Attr("", "src"); {
	case remote:
		return errors.New("the content has src; a link is never fetched in place of content")
	case elements > 1 || elements == 1 && !blank:
		return errors.New("the content is not one element")
	case elements == 1:
		e.MediaType = cmp.Or(e.MediaType, "application/xml")
		if !SyntaxOf(e.MediaType).IsXML() {
			return fmt.Errorf("the content holds XML, and its type is %q", declared)
		}
	case blank && declared == "":
		return errors.New("the content is empty and has no type")
	default:
		return e.decode(text.String())
	}
	return nil
}

// extract copies the element that has just been opened, so that it stands alone.
func (e *Pushed) extract(s *strictxml.Scanner, in inherited) (err error) {
	inline := s.Copy()
	if root := &inline.Root; xtm.IsRoot(root.Name) {
		// XTM has no place for either attribute, and its local ids go by the prefix.
		s.UnwrapHrefs = true
		if in.hasBase {
			e.rebase = in.base
		}
	} else {
		own := in.at(root)
		if in.hasBase {
			root.SetXML("base", own.base)
		}
		if _, has := root.Attr(strictxml.Namespace, "lang"); !has && in.language != "" {
			root.SetXML("lang", in.language)
		}
	}
	e.Body, err = inline.Bytes(atomNamespace, oldNamespace, oldNamespace+"/", coreNamespace, ownNamespace)
	s.UnwrapHrefs = false
	return err
}

func (e *Pushed) decode(text string) (err error) {
	e.MediaType = cmp.Or(e.MediaType, "text/plain")
	switch {
	case SyntaxOf(e.MediaType).IsXML():
		e.Body = []byte(strings.TrimSpace(text)) // escaped, as some senders do
	case isText(e.MediaType):
		e.Body = []byte(text)
	default:
		e.Body, err = base64.StdEncoding.DecodeString(strings.Join(strings.Fields(text), ""))
		if err != nil {
			return fmt.Errorf("content of type %q must be in Base64: %w", e.MediaType, err)
		}
		e.Charset = ""
	}
	return nil
}

// Fragment checks the entry, and returns it ready to be logged.
func (e *Pushed) Fragment() (f *fragment.Fragment, err error) {
	if e.Problem != nil {
		return nil, e.Problem
	}
	d := e.Document
	if e.rebase != "" {
		d.Body, err = xtm.Rebase(d.Body, iri.WithoutUser(e.rebase))
	}
	switch {
	case err != nil:
	case e.Deleted && len(d.Body) == 0:
		// XML of an unknown kind has no empty document, so a gateway marks its deletion.
		f = Deletion(d.Identifiers, d.MediaType, d.Prefix)
	default:
		f, err = d.Fragment()
	}
	if err != nil {
		return nil, err
	}
	f.Origin, f.Updated, f.Via, f.Former = fragment.FromPush, e.updated.UTC(), e.via, e.Former
	return f, nil
}
