package sdshare

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sdgate/sdgate/fragment"
	"github.com/sdgate/sdgate/internal/strictxml"
)

// CloseFeed ends every feed.
const CloseFeed = "</feed>\n"

const feedAuthor = "<author><name>sdgate</name></author>"

const openFeedTag = `<?xml version="1.0" encoding="utf-8"?>` + "\n" +
	`<feed xmlns="` + atomNamespace + `" xmlns:sdshare="` + oldNamespace + `" xmlns:core="` + coreNamespace + `" xmlns:sdgate="` + ownNamespace + `">` + "\n"

// OpenPush returns the start of a pushed feed whose last entry is newest. All its
// entries must have that one's prefix.
func OpenPush(collection string, newest *fragment.Fragment) []byte {
	out := appendHead([]byte(openFeedTag), "urn:sdgate:"+newest.Position.Log, "Changes to "+collection, wholeSeconds(newest.Position.Logged))
	out = append(out, feedAuthor...)
	return append(appendElement(out, "sdshare:ServerSrcLocatorPrefix", newest.Prefix), '\n')
}

var closeEntry = []byte("</content></entry>\n")

// PushEntry returns a logged fragment as an entry with inline content, in pieces that must not be
// changed. One of them may be the fragment's Body.
func PushEntry(f *fragment.Fragment) [][]byte {
	out := append(make([]byte, 0, 3*len(f.Identifiers[0].IRI)+400), "<entry>"...)
	out = appendHead(out, EntryID(f), f.Identifiers[0].IRI, wholeSeconds(f.Position.Logged))
	out = appendIdentity(out, f)

	open := func(out []byte) []byte {
		return append(strictxml.AppendAttr(append(out, "<content"...), "type", cmp.Or(f.MediaType, "application/octet-stream")), '>')
	}
	switch {
	case SyntaxOf(f.MediaType).IsXML():
		return [][]byte{open(out), f.Body, closeEntry}
	case isText(f.MediaType):
		out = strictxml.AppendText(slices.Grow(open(out), len(f.Body)), f.Body)
	default:
		out = appendElement(out, "summary", f.Identifiers[0].IRI) // Atom asks for one beside Base64
		out = base64.StdEncoding.AppendEncode(open(out), f.Body)
	}
	return [][]byte{out, closeEntry}
}

// appendIdentity names the resource in both dialects, and the logs that it has been in.
func appendIdentity(out []byte, f *fragment.Fragment) []byte {
	for _, id := range f.Identifiers {
		out = appendElement(out, elementOf(id.Kind), id.IRI)
	}
	// Any receiver finds its topic by these too. The mark tells a gateway not to keep them.
	for _, id := range f.Former {
		name := elementOf(id.Kind)
		out = strictxml.AppendText(append(out, "<"+name+` sdgate:former="true">`...), strictxml.Carriable(id.IRI))
		out = append(out, "</"+name+">"...)
	}
	out = appendElement(out, "core:resource", f.Identifiers[0].IRI)
	for _, log := range f.Via {
		out = appendElement(out, "sdgate:via", log)
	}
	out = appendElement(out, "sdgate:via", f.Position.Log)
	if f.Deleted {
		out = append(out, "<sdgate:deleted/>"...)
	}
	return out
}

func elementOf(kind fragment.Kind) string {
	switch kind {
	case fragment.SubjectLocator:
		return "sdshare:TopicSL"
	case fragment.ItemIdentifier:
		return "sdshare:TopicII"
	}
	return "sdshare:TopicSI"
}

// EntryID returns the id of a change. It holds the logged time as well as the sequence,
// which a store that was rolled back uses again.
func EntryID(f *fragment.Fragment) string {
	p, key := f.Position, f.Key()
	id := append(append(make([]byte, 0, 128), "urn:sdgate:"...), p.Log...)
	id = hex.AppendEncode(append(id, ':'), key[:])
	id = strconv.AppendUint(append(id, ':'), p.Sequence, 10)
	return string(strconv.AppendInt(append(id, ':'), p.Logged.UnixNano(), 10))
}

// ResourceOf returns the key of the resource that an entry id names, if it came from this log.
func ResourceOf(entryID, log string) (key fragment.Key, ok bool) {
	rest, ok := strings.CutPrefix(entryID, "urn:sdgate:"+log+":")
	text, _, _ := strings.Cut(rest, ":")
	err := key.UnmarshalText([]byte(text))
	return key, ok && err == nil
}

func appendHead(out []byte, id, title, updated string) []byte {
	return appendElement(appendElement(appendElement(out, "id", id), "title", title), "updated", updated)
}

func appendElement(out []byte, name, text string) []byte {
	out = append(append(append(out, '<'), name...), '>')
	return append(append(append(strictxml.AppendText(out, strictxml.Carriable(text)), "</"...), name...), '>')
}

// wholeSeconds is the one form of date that every peer reads.
func wholeSeconds(t time.Time) string { return t.UTC().Format(time.RFC3339) }
