package sdshare

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/sdgate/sdgate/fragment"
	"github.com/sdgate/sdgate/internal/strictxml"
	"github.com/sdgate/sdgate/internal/xtm"
)

// Whatever is accepted can be logged, means the same to the next gateway, and has a place in a snapshot.
func FuzzReadPush(f *testing.F) {
	for _, content := range []string{
		`<content xml:base="d/"><r:RDF><r:Description r:about="urn:a" r:value="v"><r:type r:resource="t"/></r:Description></r:RDF></content>`,
		`<content type="application/rdf+xml">&lt;RDF xmlns="http://www.w3.org/1999/02/22-rdf-syntax-ns#"/></content>`,
		`<content type="text/turtle">&lt;urn:a> &lt;p> [ a "v"@en ] .</content>`,
		`<content type="text">&lt;urn:a> &lt;urn:p> "v" .</content>`,
		`<content type="application/json">e30=</content><g:via>log</g:via>`,
		`<content type="image/svg+xml"/><g:deleted/>`,
		`<content><x:topicMap version="2.0"><x:topic id="t"><x:subjectIdentifier href="urn:` + "\n" + ` a"/><x:name reifier="#r"><x:value>v</x:value></x:name></x:topic></x:topicMap></content>`,
		`<content><topicMap xmlns="http://www.topicmaps.org/xtm/1.0/" xmlns:l="http://www.w3.org/1999/xlink"><topic id="t"><subjectIdentity><subjectIndicatorRef l:href="urn:a"/>` +
			`</subjectIdentity></topic><association><member><topicRef l:href="#t"/></member></association></topicMap></content>`,
	} {
		f.Add([]byte(`<feed xmlns="` + atomNamespace + `" xmlns:s="` + oldNamespace + `" xmlns:g="` + ownNamespace + `" xml:lang="nb" xml:base="http://example.org/"` +
			` xmlns:x="http://www.topicmaps.org/xtm/" xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><s:ServerSrcLocatorPrefix>urn:p</s:ServerSrcLocatorPrefix>` +
			`<entry><id>1</id><updated>2024-05-17T12:00:00+02:00</updated><s:TopicSI>urn:a</s:TopicSI>` + content + `</entry></feed>`))
	}
	f.Fuzz(func(t *testing.T, document []byte) {
		entries, err := ReadPush(bytes.NewReader(document), "http://example.org/push/things", strictxml.Options{})
		if err != nil {
			return
		}
		for _, e := range entries {
			if first, err := e.Fragment(); err == nil {
				wantFitToPassOn(t, first)
			}
		}
	})
}

func wantFitToPassOn(t *testing.T, first *fragment.Fragment) {
	if _, err := json.Marshal(first); err != nil {
		t.Fatalf("it cannot be logged: %v", err)
	}
	first.Position = fragment.Position{Log: "log", Sequence: 1, Logged: time.Now()}
	pushed := slices.Concat(OpenPush("things", first), slices.Concat(PushEntry(first)...), []byte(CloseFeed))
	entries, err := ReadPush(bytes.NewReader(pushed), "http://example.net/push/others", strictxml.Options{})
	if err != nil || len(entries) != 1 {
		t.Fatalf("%v: %s", err, pushed)
	}
	second, err := entries[0].Fragment()
	if err != nil || second.Deleted != first.Deleted || second.Key() != first.Key() || second.Digest != first.Digest {
		t.Fatalf("it arrives as %+v (%v): %s", second, err, pushed)
	}

	switch syntax := SyntaxOf(first.MediaType); {
	case syntax.IsRDF():
		if statements, err := Statements(first); err != nil || first.Deleted != (len(statements) == 0) {
			t.Fatalf("%d statements (%v): %s", len(statements), err, first.Body)
		}
	case syntax == XTM:
		body, err := xtm.Upgrade(first.Body, first.Prefix)
		if err == nil {
			_, err = Document{Identifiers: first.Identifiers, MediaType: XTMType, Prefix: first.Prefix, Body: body}.Fragment()
		}
		if err != nil {
			t.Fatalf("%v: %s is upgraded to %s", err, first.Body, body)
		}
	}
}
