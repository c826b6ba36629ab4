package poller_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sdgate/sdgate/internal/sdtest"
)

const xtmType = "application/x-tm+xml; version=2.0"

func topics(content ...string) string {
	return `<topicMap xmlns="http://www.topicmaps.org/xtm/" version="2.0">` + strings.Join(content, "") + `</topicMap>`
}

// topic has a name, and identifiers in the form "subjectLocator urn:a".
func topic(id string, identifiers ...string) string {
	element := `<topic id="` + id + `">`
	for _, identifier := range identifiers {
		element += "<" + strings.Replace(identifier, " ", ` href="`, 1) + `"/>`
	}
	return element + `<name><value>x</value></name></topic>`
}

// others keep a deletion from being over half.
var others = topic("x", "subjectIdentifier urn:x") + topic("y", "subjectIdentifier urn:y")

func (r *rig) offerTopics(content ...string) {
	r.answer(offer(xtmType, reply(200, topics(append(content, others)...))))
}

func (r *rig) expectTopics(want ...string) {
	r.t.Helper()
	if got := slices.Sorted(maps.Keys(r.logged())); !slices.Equal(got, append(want, "urn:x", "urn:y")) {
		r.t.Errorf("the log holds %q, want %q and the others", got, want)
	}
}

func TestWhichTopicsASnapshotDeletes(t *testing.T) {
	type change struct {
		before, after string
		deleted       int
		want          []string
	}
	const subjectA, subjectB = "subjectIdentifier " + a, "subjectIdentifier " + b
	together(t, map[string]change{
		"gone":                        {topic("t", subjectA), "", 1, nil},
		"gone, with only a local id":  {topic("t"), "", 1, nil},
		"one identifier is left":      {topic("t", subjectA, subjectB), topic("u", subjectB), 0, []string{b}},
		"split in two":                {topic("t", subjectA, subjectB), topic("t", subjectA) + topic("u", subjectB), 0, []string{a, b}},
		"merged":                      {topic("t", subjectA) + topic("u", subjectB), topic("t", subjectA, subjectB), 0, []string{a}},
		"left bare":                   {topic("t", subjectA), `<topic id="t"><subjectIdentifier href="urn:a"/></topic>`, 1, nil},
		"its identifier is a locator": {topic("t", subjectA), topic("t", "subjectLocator "+a), 1, []string{a}},
	}, func(t *testing.T, c change) {
		r := newSnapshotRig(t)
		r.offerTopics(c.before)
		r.nextResync()
		r.offerTopics(c.after)
		if result := r.resync(false); result.Deleted != c.deleted {
			t.Errorf("got %+v, want %d deleted", result, c.deleted)
		}
		r.expectTopics(c.want...)
	})
}

func TestAnItemIdentifierThatNoSnapshotGaveIsReportedAndKept(t *testing.T) {
	t.Parallel()
	r := newSnapshotRig(t)
	r.cfg.Snapshot = false
	r.PutRaw(a, xtmType, []byte(topics(topic("t", "itemIdentity "+a))))
	r.converge()
	r.settle()
	r.Forget(r.Now())
	r.Skew(time.Hour)
	r.answer(answers{"/snapshots": feed(snapshotEntry(r.Now(), "snapshot", xtmType, "/snapshot")), "/snapshot": reply(200, topics(others))})
	r.expectText("the note", strings.Join(r.resync(true).Notes, "\n"), "urn:a: it is not in the snapshot, but is kept")
	r.expectTopics(a)
}

func TestAResourceInTheFeedStandsForASubjectLocator(t *testing.T) {
	t.Parallel()
	r := newSnapshotRig(t)
	snapshot := offer(xtmType, reply(200, topics(topic("t", "subjectLocator "+a), others)))
	r.answer(snapshot)
	r.nextResync()

	snapshot = maps.Clone(snapshot)
	snapshot[string(sdtest.FragmentsFeed)] = feed(strings.Replace(entry(a, taken.Format(time.RFC3339), "/gone"), sdtest.RDFXML, xtmType, 1))
	snapshot["/gone"] = reply(200, topics())
	r.answer(snapshot)
	r.settle()
	r.expectTopics()
	r.expectCounts(r.resync(false), 0, 0)
}
