package sdshare

import (
	"bytes"
	"encoding/base64"
	"encoding/xml"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/sdgate/sdgate/fragment"
	"github.com/sdgate/sdgate/internal/corpus"
)

var position = fragment.Position{Log: "LOG", Sequence: 7, Logged: time.Date(2024, 3, 4, 11, 20, 30, 999, time.FixedZone("", 3600))}

func push(f *fragment.Fragment) []byte {
	logged := *f
	logged.Position = position
	return slices.Concat(OpenPush("a<b", &logged), slices.Concat(PushEntry(&logged)...), []byte(CloseFeed))
}

// received is a pushed feed of one entry, as encoding/xml reads it.
type received struct {
	Prefix []string `xml:"http://www.egovpt.org/sdshare ServerSrcLocatorPrefix"`
	Entry  struct {
		Updated  string   `xml:"updated"`
		SI       []string `xml:"http://www.egovpt.org/sdshare TopicSI"`
		SL       []string `xml:"http://www.egovpt.org/sdshare TopicSL"`
		II       []string `xml:"http://www.egovpt.org/sdshare TopicII"`
		Resource []string `xml:"http://www.sdshare.org/2012/core/ resource"`
		Via      []string `xml:"urn:sdgate:extension via"`
		Content  string   `xml:"http://www.w3.org/2005/Atom content"`
	} `xml:"http://www.w3.org/2005/Atom entry"`
}

func receive(t testing.TB, f *fragment.Fragment) (r received) {
	t.Helper()
	if err := xml.Unmarshal(push(f), &r); err != nil {
		t.Fatalf("%q: %v", push(f), err)
	}
	return r
}

// everyKind returns a fragment and a deletion of each syntax, also under awkward identifiers.
func everyKind(t *testing.T) (all []*fragment.Fragment) {
	awkward := []fragment.Identifier{
		identifier(fragment.Resource, `urn:</title>&"']]>`), identifier(fragment.SubjectLocator, "urn:\x00\x1b\uFFFF"), identifier(fragment.ItemIdentifier, "urn:\xff 日本"),
	}
	for mediaType, body := range map[string]string{
		XTMType: topicMap(namedTopic), RDFXMLType: rdfXML(description), "application/xml": "<entry><id/></entry>",
		"text/plain": triple, "application/n-triples": triple, "text/turtle": "<a> a '\x02' .", "text/html": loginPage,
		`text/csv; header="<&>"`: "a,]]>\r\n", "application/json": "{}", "image/png": "\x89PNG\x00",
	} {
		f := readFragment(t, document(mediaType, body))
		renamed := *f
		renamed.Identifiers, renamed.Prefix, renamed.Via = awkward, "urn:<\x01>", []string{"<"}
		all = append(all, f, &renamed, Deletion(f.Identifiers, f.MediaType, f.Prefix), Deletion(awkward, mediaType, ""))
	}
	return append(all, Deletion(awkward, "", ""), Deletion(awkward, "html", ""))
}

func TestPushedFeedsAreValidAtom(t *testing.T) {
	jing, args, dir := corpus.Tool(t, "jing"), []string{corpus.File(t, "atom.rng")}, t.TempDir()
	t.Parallel()
	for i, f := range everyKind(t) {
		path := filepath.Join(dir, fmt.Sprintf("%d.atom", i))
		if err := os.WriteFile(path, push(f), 0o600); err != nil {
			t.Fatal(err)
		}
		args = append(args, path)
	}
	if out, err := exec.CommandContext(t.Context(), jing, args...).CombinedOutput(); err != nil {
		t.Errorf("jing: %v\n%s", err, out)
	}
}

func TestPushedFeedsKeepToTheNarrowForm(t *testing.T) {
	for _, f := range everyKind(t) {
		r := receive(t, f)
		if len(r.Prefix) != 1 || r.Entry.Updated != "2024-03-04T10:20:30Z" || len(r.Entry.SI) != 1 || bytes.Contains(push(f), []byte("<link")) {
			t.Errorf("not in the narrow form: %s", push(f))
		}
		if marked := bytes.Contains(push(f), []byte("<sdgate:deleted/>")); marked != f.Deleted {
			t.Errorf("deleted is %t in %s", f.Deleted, push(f))
		}
		want := string(f.Body)
		if SyntaxOf(f.MediaType).IsXML() {
			want = ""
		} else if !strings.HasPrefix(f.MediaType, "text/") {
			want = base64.StdEncoding.EncodeToString(f.Body)
		}
		if r.Entry.Content != want {
			t.Errorf("%s arrived as %q, want %q", f.MediaType, r.Entry.Content, want)
		}
	}
}

func TestAnEntryNamesItsResourceAndLogs(t *testing.T) {
	f := Deletion([]fragment.Identifier{identifier(fragment.Resource, "urn:a&<b"), identifier(fragment.SubjectLocator, "urn:ø"), identifier(fragment.ItemIdentifier, "urn:\x01\xff")}, XTMType, "")
	f.Via = []string{"FIRST"}
	e := receive(t, f).Entry
	want := [][]string{{"urn:a&<b"}, {"urn:ø"}, {"urn:%01%FF"}, {"urn:a&<b"}, {"FIRST", "LOG"}}
	if diff := cmp.Diff(want, [][]string{e.SI, e.SL, e.II, e.Resource, e.Via}); diff != "" {
		t.Error(diff)
	}
}

func TestADeletionIsReadAsOne(t *testing.T) {
	for _, mediaType := range []string{XTMType, XTMVersionType("2.0"), XTMVersionType("2.1"), RDFXMLType, "text/plain", "text/turtle", "image/png", "", "multipart/mixed"} {
		gone := Deletion(document("", "").Identifiers, mediaType, "")
		if again := readFragment(t, document(gone.MediaType, string(gone.Body))); !again.Deleted || !bytes.Equal(again.Body, gone.Body) {
			t.Errorf("the deletion %q of %s is read as %+v", gone.Body, mediaType, again)
		}
	}
}

func TestEntryIDsNameOneChangeAndItsResource(t *testing.T) {
	f := readFragment(t, document("text/plain", triple))
	f.Position = position
	later, rolledBack := *f, *f
	later.Position.Sequence++
	rolledBack.Position.Logged = position.Logged.Add(time.Nanosecond)
	if id := EntryID(f); id == EntryID(&later) || id == EntryID(&rolledBack) {
		t.Errorf("two changes are both %s", id)
	}
	if key, ok := ResourceOf(EntryID(f), "LOG"); !ok || key != f.Key() {
		t.Errorf("%s names %s, want %s", EntryID(f), key, f.Key())
	}
	for id, log := range map[string]string{EntryID(f): "LO", f.Key().String(): "LOG", "urn:sdgate:LOG:xyz:1:1": "LOG"} {
		if _, ok := ResourceOf(id, log); ok {
			t.Errorf("%s was taken for an entry of the log %s", id, log)
		}
	}
}
