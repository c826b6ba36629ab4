package xtm

import (
	"encoding/hex"
	"slices"

	"github.com/sdgate/sdgate/fragment"
	"github.com/sdgate/sdgate/internal/strictxml"
)

// Empty returns a topic map with nothing in it, which is a deletion to a client that pulls.
func Empty(version string) []byte {
	return append(openMap(version), "</topicMap>"...)
}

// Deletion returns a topic map whose one topic has only its identifiers, which is a
// deletion to a receiver of pushes.
func Deletion(version string, ids []fragment.Identifier) []byte {
	return identified(version, "deleted-", ids)
}

// identified returns a topic map with one topic, whose local id starts with label.
func identified(version, label string, ids []fragment.Identifier) []byte {
	// Topics with the same local id merge at the receiver, so this one's is its own.
	key := fragment.KeyOf(ids)
	out := append(openMap(version), `<topic id="`+label+hex.EncodeToString(key[:])+`">`...)

	// The schemas fix the order: XTM 1.0 has the locator first.
	ids = slices.Clone(ids)
	slices.SortStableFunc(ids, func(a, b fragment.Identifier) int { return rank(a) - rank(b) })
	names, attr := [...]string{"subjectLocator", "subjectIdentifier", "itemIdentity"}, "href"
	if version == V10 {
		names, attr = [...]string{"resourceRef", "subjectIndicatorRef", "topicRef"}, "xlink:href"
		out = append(out, "<subjectIdentity>"...)
	}
	for _, id := range ids {
		out = append(strictxml.AppendAttr(append(out, "<"+names[rank(id)]...), attr, strictxml.Carriable(id.IRI)), "/>"...)
	}
	if version == V10 {
		out = append(out, "</subjectIdentity>"...)
	}
	return append(out, "</topic></topicMap>"...)
}

func rank(id fragment.Identifier) int {
	switch id.Kind {
	case fragment.SubjectLocator:
		return 0
	case fragment.ItemIdentifier:
		return 2
	}
	return 1
}

func openMap(version string) []byte {
	if version == V10 {
		return []byte(`<topicMap xmlns="` + namespace1 + `" xmlns:xlink="` + xlink + `">`)
	}
	return []byte(`<topicMap xmlns="` + namespace2 + `" version="` + version + `">`)
}
