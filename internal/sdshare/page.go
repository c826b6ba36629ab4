package sdshare

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"
	"unique"

	"github.com/mmcdole/gofeed/atom"
	"golang.org/x/sync/errgroup"

	"github.com/sdgate/sdgate/fragment"
	"github.com/sdgate/sdgate/internal/iri"
	"github.com/sdgate/sdgate/internal/strictxml"
)

// Page is one page of a pulled feed of any kind.
type Page struct {
	Prefix  string // ServerSrcLocatorPrefix
	Next    string // the address of the next page
	Entries []Entry
}

// Entry is an entry of a pulled feed.
type Entry struct {
	ID, Title   string
	Updated     time.Time // zero if Stamp cannot be read
	Stamp       string    // updated, as it was written
	Identifiers []fragment.Identifier
	Former      []fragment.Former
	Links       []Link
	Spoiled     bool // an identifier or a link holds a control character
}

// Link is a link with its address made absolute and fit for a request.
type Link struct {
	Rel  Rel    `json:"-"`
	Type string `json:"type,omitempty"`
	URL  string `json:"url"`
}

// ReadPage reads a feed that came from address. It fails unless the whole document is sound.
//
// It takes two passes. A strict one checks the XML and takes what gofeed would get wrong:
// links, ids, and the SDShare elements. It leaves plain Atom, which gofeed reads, but for
// a change with a date in Atom's own form: a long catch-up has millions of those.
func ReadPage(r io.Reader, address string, opts strictxml.Options) (*Page, error) {
	s, root, err := openFeed(strictxml.MarkControls(r), opts)
	if err != nil {
		return nil, err
	}
	page, p := &Page{}, pageReader{Scanner: s}
	p.gofeed.SetLimit(1)
	base := baseOf(&root, address)
	for t := range s.Children() {
		switch {
		case t.Name.Is(atomNamespace, "entry"):
			if err := p.entry(baseOf(&t, base)); err != nil {
				return nil, err
			}
		case t.Name.Is(atomNamespace, "link") && relOf(t.Get("rel")) == Next && t.Get("href") != "":
			page.Next = target(&t, base)
		case isPrefix(t.Name):
			page.Prefix = strictxml.Unwrap(s.Text())
		}
		if len(p.plain) > runBytes {
			p.endRun()
		}
	}
	p.endRun()
	if err := cmp.Or(s.Finish(), p.gofeed.Wait()); err != nil {
		return nil, err
	}
	if strictxml.IsSpoiled(page.Prefix) {
		return nil, errors.New("its ServerSrcLocatorPrefix holds a control character")
	}
	page.Entries = slices.Concat(p.runs...)
	return page, nil
}

func openFeed(r io.Reader, opts strictxml.Options) (*strictxml.Scanner, strictxml.Token, error) {
	s, root, err := strictxml.Open(r, opts)
	switch {
	case err != nil || root.Name.Is(atomNamespace, "feed"):
	case isHTML(root):
		err = errHTML
	default:
		err = fmt.Errorf("the root is <%s> in the namespace %q, not Atom's <feed>", root.Name, root.Name.Space)
	}
	return s, root, err
}

func isPrefix(n strictxml.Name) bool {
	return n.Local == "ServerSrcLocatorPrefix" && isSDShare(n.Space)
}

func baseOf(t *strictxml.Token, outer string) string {
	if base, ok := t.Attr(strictxml.Namespace, "base"); ok {
		return iri.Resolve(outer, strings.TrimSpace(base))
	}
	return outer
}

func target(link *strictxml.Token, base string) string {
	return iri.ToURI(iri.Resolve(baseOf(link, base), strings.TrimSpace(link.Get("href"))))
}

// runBytes is how much plain Atom gofeed is given at a time.
const runBytes = 8 << 10

// pageReader is the strict pass. While it reads one run of entries, gofeed reads the one before.
type pageReader struct {
	*strictxml.Scanner
	run     []Entry
	plain   []byte // some of the run as plain Atom
	inPlain []int  // which of it
	runs    [][]Entry
	gofeed  errgroup.Group
	linked  int64 // bytes in all links so far
}

func (p *pageReader) endRun() {
	run, plain, inPlain := p.run, p.plain, p.inPlain
	p.runs, p.run, p.plain, p.inPlain = append(p.runs, run), nil, nil, nil
	p.gofeed.Go(func() error { return parseAtom(plain, run, inPlain) })
}

func (p *pageReader) entry(base string) error {
	var e Entry
	for t := range p.Children() {
		switch {
		case t.Name.Space != atomNamespace:
			readIdentifier(p.Scanner, &t, &e.Identifiers, &e.Former)
		case t.Name.Local == "id":
			e.ID = strings.TrimSpace(p.Text())
		case t.Name.Local == "title":
			e.Title = strings.TrimSpace(p.Text())
		case t.Name.Local == "updated":
			e.Stamp = strings.TrimSpace(p.Text())
		case t.Name.Local == "link" && t.Get("href") != "":
			e.Spoiled = e.Spoiled || strictxml.IsSpoiled(t.Get("href"))
			href := target(&t, base)
			p.linked += int64(len(href))
			if p.linked > 1<<20+100*p.Offset() {
				return p.Errorf("its links expand to over 100 times its size, which is the limit")
			}
			e.Links = append(e.Links, Link{cmp.Or(relOf(t.Get("rel")), Alternate), unique.Make(strings.TrimSpace(t.Get("type"))).Value(), href})
		}
	}
	if updated, err := time.Parse(time.RFC3339, e.Stamp); err == nil && len(e.Identifiers) > 0 {
		e.setUpdated(updated.UTC())
	} else {
		p.leaveToGofeed(&e)
	}
	e.Identifiers = distinct(e.Identifiers)
	e.Spoiled = e.Spoiled || slices.ContainsFunc(e.Identifiers, func(id fragment.Identifier) bool { return strictxml.IsSpoiled(id.IRI) })
	p.run = append(p.run, e)
	return nil
}

func (p *pageReader) leaveToGofeed(e *Entry) {
	p.plain, p.inPlain = appendElement(append(p.plain, "<entry>"...), "title", e.Title), append(p.inPlain, len(p.run))
	if isExactDate(e.Stamp) {
		p.plain = appendElement(p.plain, "updated", strings.ToUpper(e.Stamp))
	}
	p.plain = append(p.plain, "</entry>"...)
}

// setUpdated passes over the epoch and what is before it, which a server writes when it has no date.
func (e *Entry) setUpdated(t time.Time) {
	if t.Year() > 1970 {
		e.Updated = t
	}
}

var (
	ambiguousDay = regexp.MustCompile(`^\d{1,2}[./-]\d{1,2}[./-]`)
	exactTime    = regexp.MustCompile(`(?i)\d:\d\d:\d\d([.,]\d+)? ?(Z|UTC|GMT|[+-]\d\d:?(\d\d)?)?$`)
)

// isExactDate reports whether a date can be read without guessing. A wrong guess at
// 01/02/2024, at the zone IST or at a missing time of day could hide a change.
func isExactDate(stamp string) bool {
	return exactTime.MatchString(stamp) && !ambiguousDay.MatchString(stamp)
}

// parseAtom sets the titles and dates of some entries.
func parseAtom(plain []byte, entries []Entry, which []int) error {
	feed, err := new(atom.Parser).Parse(io.MultiReader(strings.NewReader("<feed>"), bytes.NewReader(plain), strings.NewReader("</feed>")))
	if err != nil {
		return err
	}
	if len(feed.Entries) != len(which) {
		return fmt.Errorf("only %d of %d entries could be read", len(feed.Entries), len(which))
	}
	for i, parsed := range feed.Entries {
		e := &entries[which[i]]
		e.Title = parsed.Title
		if parsed.UpdatedParsed != nil {
			e.setUpdated(*parsed.UpdatedParsed)
		}
	}
	return nil
}

// readIdentifier adds the open element's text to ids or to former, if the element is an identifier.
func readIdentifier(s *strictxml.Scanner, t *strictxml.Token, ids *[]fragment.Identifier, former *[]fragment.Former) {
	kind, ok := identifierKinds[t.Name.Local]
	if !ok || !isSDShare(t.Name.Space) {
		return
	}
	_, isFormer := t.Attr(ownNamespace, "former")
	switch id := (fragment.Identifier{Kind: kind, IRI: strictxml.Unwrap(s.Text())}); {
	case id.IRI == "":
	case isFormer:
		*former = append(*former, fragment.Former{Identifier: id})
	default:
		*ids = append(*ids, id)
	}
}

// distinct drops repeats, and a resource that only restates the older dialect's identifier.
func distinct(ids []fragment.Identifier) []fragment.Identifier {
	if len(ids) < 2 {
		return ids
	}
	seen := map[fragment.Identifier]bool{}
	for _, id := range ids {
		if id.Kind != fragment.Resource {
			seen[fragment.Identifier{Kind: fragment.Resource, IRI: id.IRI}] = true
		}
	}
	return slices.DeleteFunc(ids, func(id fragment.Identifier) bool {
		repeat := seen[id]
		seen[id] = true
		return repeat
	})
}

// Link returns the entry's first link with a relation.
func (e *Entry) Link(rel Rel) (Link, bool) {
	i := slices.IndexFunc(e.Links, func(l Link) bool { return l.Rel == rel })
	if i < 0 {
		return Link{}, false
	}
	return e.Links[i], true
}

// DataLink returns the best of the entry's links to data: those with the given relation
// and, since the older dialect has no other, its alternates. Types in preferred come
// first, then XTM from its newest version, RDF/XML, N-Triples, Turtle and the rest.
func (e *Entry) DataLink(rel Rel, preferred []string) (best Link, found bool) {
	rank := func(l Link) int {
		if i := slices.IndexFunc(preferred, func(want string) bool { return matches(l.Type, want) }); i >= 0 {
			return i - len(preferred)
		}
		switch syntax := SyntaxOf(l.Type); {
		case syntax == XTM:
			return 3 - slices.Index([]string{"1.0", "2.0", "2.1"}, Param(l.Type, "version"))
		case IsHTML(l.Type) && l.Rel != rel:
			return 22 // most likely a page for people
		case l.Type == "":
			return 21
		default:
			return 10 + int(syntax)
		}
	}
	for _, l := range e.Links {
		if l.Rel != rel && l.Rel != Alternate {
			continue
		}
		order := cmp.Compare(rank(l), rank(best))
		if !found || order < 0 || order == 0 && l.Rel == rel && best.Rel != rel {
			best, found = l, true
		}
	}
	return best, found
}

// matches reports whether a link's type is the wanted one, in the version wanted if any is.
func matches(mediaType, want string) bool {
	version := Param(want, "version")
	return essence(mediaType) == essence(want) && (version == "" || version == Param(mediaType, "version"))
}
