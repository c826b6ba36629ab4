package bridge_test

import (
	"slices"
	"testing"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestAFragmentWithoutADigestIsComparedByItsBody(t *testing.T) {
	r := embedded(t)
	f := &bridge.Fragment{Identifiers: []bridge.Identifier{{IRI: "urn:a"}}}
	for i, step := range []struct {
		body   string
		logged int
	}{{"first", 1}, {"second", 1}, {"second", 0}} {
		f.Body = []byte(step.body) // the same fragment, edited
		logged, err := r.writer.Append(t.Context(), []*bridge.Fragment{f})
		sdtest.Must(t, err)
		if logged != step.logged {
			t.Errorf("step %d logged %d", i+1, logged)
		}
	}
}

func TestAFragmentWithoutAnIdentifierIsRefusedWithItsBatch(t *testing.T) {
	r := embedded(t)
	for _, bad := range []*bridge.Fragment{nil, {Body: []byte("x")}, {Identifiers: []bridge.Identifier{{}}}} {
		_, err := r.writer.Append(t.Context(), append(fragments("a=1"), bad))
		expectText(t, err, "identifier")
	}
	sdtest.Expect(t, "the resources", r.writer.Resources(), 0)
}

func TestAFragmentThatWouldHarmItsNeighboursIsRefusedWithItsBatch(t *testing.T) {
	r := embedded(t)
	bad := fragments("b=<![CDATA[")[0]
	bad.MediaType = "application/xml"
	expectText(t, r.Check(bad), "cut off")
	_, err := r.writer.Append(t.Context(), append(fragments("a=1"), bad))
	expectText(t, err, "fragment 2 of 2")
	r.expect("")
}

func TestAFragmentThatWasReadIsComparedByItsBodyInAnyLog(t *testing.T) {
	r := embedded(t)
	r.append("a=1")
	for _, to := range []*rig{r, openNamed(t, r.conn, "copy")} {
		r.append("a=1")
		f := r.read(bridge.Position{})[0]
		var logged []int
		for _, body := range []string{"1", "1", "2", "2"} {
			f.Body = []byte(body)
			count, err := to.writer.Append(t.Context(), []*bridge.Fragment{f})
			sdtest.Must(t, err)
			logged = append(logged, count)
		}
		if to == r {
			sdtest.Expect(t, "the changes to its own log", logged, []int{0, 0, 1, 0})
		} else {
			sdtest.Expect(t, "the changes to another", logged, []int{1, 0, 1, 0})
		}
		to.expect("a=2")
	}
}

func TestAFragmentThatWasReadKeepsADigestThatIsKnownToBeMeant(t *testing.T) {
	r := embedded(t)
	r.append("a=1")
	f, mirror := r.read(bridge.Position{})[0], openNamed(t, r.conn, "mirror")
	_, err := mirror.writer.Append(t.Context(), []*bridge.Fragment{f})
	sdtest.Must(t, err)
	sdtest.Expect(t, "the changes that the original makes to its copy", mirror.append("a=1"), 0)

	f.Digest[0]++
	logged, err := r.writer.Append(t.Context(), []*bridge.Fragment{f})
	sdtest.Must(t, err)
	sdtest.Expect(t, "the changes that a new digest makes", logged, 1)
}

func TestAFragmentWithoutItsBodyIsNotTakenForAnEmptyOne(t *testing.T) {
	r := embedded(t)
	r.append("a=1")
	f, err := r.Headers(bridge.Position{}).Next(t.Context(), 0)
	sdtest.Must(t, err)
	f.Identifiers = slices.Concat(f.Identifiers, []bridge.Identifier{{IRI: "b"}})
	_, err = r.writer.Append(t.Context(), []*bridge.Fragment{f})
	expectText(t, err, "no body")
	r.expect("a=1")
}

func TestIfPresentConcernsOnlyADeletion(t *testing.T) {
	r := embedded(t)
	all := fragments("a=1")
	all[0].IfPresent = true
	_, err := r.writer.Append(t.Context(), all)
	sdtest.Must(t, err)
	r.expect("a=1")
}
