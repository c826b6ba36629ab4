package bridge_test

import (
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
	for _, bad := range []*bridge.Fragment{{Body: []byte("x")}, {Identifiers: []bridge.Identifier{{}}}} {
		_, err := r.writer.Append(t.Context(), append(fragments("a=1"), bad))
		expectText(t, err, "identifier")
	}
	sdtest.Expect(t, "the resources", r.writer.Resources(), 0)
}
