package bridge

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/sdgate/sdgate/fragment"
)

// Logs that users have stored hold such headers, so this text may never change its meaning.
const storedHeader = `1 2024-05-17T12:00:00.000000001Z deleted 01020000000000000000000000000000 snapshot "feed" 1715947199.500 ` +
	`"application/x-tm+xml; version=1.0" "http://p.example/" id "si" "http://e.example/\"å\"" id "ii" "urn:x" via "abc"`

func TestAHeaderOfFormat1IsRead(t *testing.T) {
	want := meta{Format: 1, Logged: time.Date(2024, 5, 17, 12, 0, 0, 1, time.UTC), Fragment: &Fragment{
		Identifiers: []Identifier{{Kind: SubjectIdentifier, IRI: `http://e.example/"å"`}, {Kind: ItemIdentifier, IRI: "urn:x"}},
		Deleted:     true, InSnapshot: true, Digest: Key{1, 2}, Origin: FromFeed, Via: []string{"abc"},
		Updated:   time.Date(2024, 5, 17, 11, 59, 59, 500, time.UTC),
		MediaType: "application/x-tm+xml; version=1.0", Prefix: "http://p.example/",
	}}
	got, err := parseMeta(storedHeader)
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}

func TestAHeaderOfFormat2IsReadAndWrittenAsItIs(t *testing.T) {
	logged, id := time.Date(2024, 5, 17, 12, 0, 0, 1, time.UTC), Identifier{Kind: SubjectIdentifier, IRI: "urn:a"}
	for stored, want := range map[string]meta{
		`2 2024-05-17T12:00:00.000000001Z 3 77 live 01000000000000000000000000000000 - "push" 5.0 "text/csv" "" ` +
			`id "si" "urn:a" former 4 "si" "urn:a" replaces 6 was 9`: {
			Format: 2, Logged: logged, Totals: totals{3, 77}, Replaces: []uint64{6}, Was: 9, Fragment: &Fragment{
				Identifiers: []Identifier{id}, Former: []fragment.Former{{Identifier: id, Until: 4}},
				Digest: Key{1}, Origin: FromPush, Updated: time.Unix(5, 0).UTC(), MediaType: "text/csv",
			},
		},
		`2 2024-05-17T12:00:00.000000001Z 0 1 damaged "{\"damage\":{\"sequence\":8},\"loss\":\"some\"}"`: {
			Format: 2, Logged: logged, Totals: totals{0, 1}, Control: "damaged", Marks: &marks{Damage: Position{Sequence: 8}, Loss: "some"},
		},
	} {
		got, err := parseMeta(stored)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%v (-want +got):\n%s", err, diff)
		}
		if written := string(want.append(nil)); written != stored {
			t.Errorf("wrote\n%s\nwant\n%s", written, stored)
		}
	}
}

func FuzzTextStaysTextInAHeader(f *testing.F) {
	for _, text := range []string{"", " ", "a\r\nNats-Rollup: all", `" id "si" "x`, `\`, "\xff\x00\u2028"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = parseMeta(text) // whatever it is, it must not panic
		want := meta{Format: 2, Fragment: &Fragment{Identifiers: []Identifier{{Kind: Resource, IRI: text}}, MediaType: text, Prefix: text, Via: []string{text}}}
		header := string(want.append(nil))
		got, err := parseMeta(header)
		if diff := cmp.Diff(want, got); err != nil || diff != "" || strings.ContainsAny(header, "\r\n") {
			t.Errorf("%q: %v (-want +got):\n%s", header, err, diff)
		}
	})
}
