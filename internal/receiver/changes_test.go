package receiver

import (
	"slices"
	"strings"
	"testing"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/sdshare"
)

func TestNewsAreTheLastStateOfEachResource(t *testing.T) {
	// Each word is a fragment, and each letter one of its identifiers.
	for _, c := range []struct{ held, pushed, want string }{
		{"", "a b a", "b a"},
		{"a", "a ab", "ab"},
		{"", "a ab b", "b"}, // a was merged into a topic that has since lost that identifier
		{"a", "a ab b", "ab b"},
		{"b", "ab b", "b"},
	} {
		var fragments []*bridge.Fragment
		for word := range strings.FieldsSeq(c.pushed) {
			f := &bridge.Fragment{Body: []byte(word)}
			for _, letter := range word {
				f.Identifiers = append(f.Identifiers, bridge.Identifier{Kind: bridge.SubjectIdentifier, IRI: string(letter)})
			}
			fragments = append(fragments, f)
		}
		var got []string
		for _, f := range changesOf(fragments, "log", func(id bridge.Identifier) bool { return strings.Contains(c.held, id.IRI) }) {
			got = append(got, string(f.Body))
		}
		if !slices.Equal(got, strings.Fields(c.want)) {
			t.Errorf("holding %q, %q leaves %q, want %q", c.held, c.pushed, got, c.want)
		}
	}
}

func TestADeletionHitsALocatorThatCameJustBeforeIt(t *testing.T) {
	locator := bridge.Identifier{Kind: bridge.SubjectLocator, IRI: "urn:a"}
	deletion := sdshare.Deletion([]bridge.Identifier{{Kind: bridge.Resource, IRI: "urn:a"}}, sdshare.XTMType, prefix)
	got := changesOf([]*bridge.Fragment{{Identifiers: []bridge.Identifier{locator}}, deletion}, "log", func(bridge.Identifier) bool { return false })
	if len(got) != 1 || !got[0].Deleted || got[0].Identifiers[0] != locator {
		t.Errorf("got %d fragments, the first %+v", len(got), got[0])
	}
}
