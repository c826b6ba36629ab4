package sdshare

import (
	"cmp"
	"path"
	"time"

	"github.com/sdgate/sdgate/fragment"
	"github.com/sdgate/sdgate/internal/strictxml"
	"github.com/sdgate/sdgate/internal/xtm"
)

const atomType = "application/atom+xml"

// HorizonHeader comes with a 410 from a fragments feed. It has the time before which deletions
// may have left the feed, which is the earliest since that it takes.
const HorizonHeader = "Sdgate-Horizon"

// Feed is a feed to be pulled, in both dialects at once. Its links may be relative.
type Feed struct {
	ID, Title  string
	Updated    time.Time
	Prefix     string
	Self, Next string

	entries []byte
}

// AddFeed adds an entry that leads to another feed.
func (f *Feed) AddFeed(title string, rel Rel, href string) {
	out := f.openEntry(f.ID+":"+path.Base(href), title, f.Updated)
	for _, rel := range []string{coreNamespace + string(rel), oldNamespace + "/" + string(rel), string(Alternate)} {
		out = appendLink(out, rel, atomType, href)
	}
	f.entries = append(out, "</entry>\n"...)
}

// AddSnapshot adds an entry for a snapshot that has the feed's date, with a link per syntax.
func (f *Feed) AddSnapshot(title string, links []Link) {
	out := f.openEntry(f.ID+":"+wholeSeconds(f.Updated), title, f.Updated)
	for _, link := range links {
		out = appendDataLinks(out, SnapshotLink, link.Type, link.URL)
	}
	f.entries = append(out, "</entry>\n"...)
}

// AddChange adds an entry for a logged fragment, with a link per syntax.
func (f *Feed) AddChange(change *fragment.Fragment, links []Link) {
	out := f.openEntry(EntryID(change), change.Identifiers[0].IRI, change.Position.Logged)
	for _, link := range links {
		out = appendDataLinks(out, FragmentLink, link.Type, link.URL)
	}
	f.entries = append(appendIdentity(out, change), "</entry>\n"...)
}

func (f *Feed) openEntry(id, title string, updated time.Time) []byte {
	return appendHead(append(f.entries, "<entry>"...), id, title, wholeSeconds(updated))
}

// Bytes returns the document.
func (f *Feed) Bytes() []byte {
	out := appendHead([]byte(openFeedTag), f.ID, f.Title, wholeSeconds(f.Updated))
	out = appendLink(append(out, feedAuthor...), "self", atomType, f.Self)
	if f.Next != "" {
		out = appendLink(out, string(Next), atomType, f.Next)
	}
	if f.Prefix != "" {
		out = appendElement(out, "sdshare:ServerSrcLocatorPrefix", f.Prefix)
	}
	return append(append(append(out, '\n'), f.entries...), CloseFeed...)
}

func appendDataLinks(out []byte, rel Rel, mediaType, href string) []byte {
	return appendLink(appendLink(out, string(Alternate), mediaType, href), coreNamespace+string(rel), mediaType, href)
}

func appendLink(out []byte, rel, mediaType, href string) []byte {
	out = strictxml.AppendAttr(append(out, "<link"...), "rel", rel)
	return append(strictxml.AppendAttr(strictxml.AppendAttr(out, "type", mediaType), "href", href), "/>"...)
}

// PulledBody returns a logged fragment as it is served. A topic's deletion is logged as
// receivers of pushes want it, and a client that pulls wants an empty map.
func PulledBody(f *fragment.Fragment) []byte {
	if f.Deleted && SyntaxOf(f.MediaType) == XTM {
		return xtm.Empty(cmp.Or(Param(f.MediaType, "version"), xtm.V10))
	}
	return f.Body
}
