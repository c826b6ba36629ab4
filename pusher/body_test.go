package pusher

import (
	"io"
	"strings"
	"testing"

	"github.com/sdgate/sdgate/internal/sdtest"
)

// A request is sent again after a digest challenge or with a new token.
func TestABodyCanBeReadAgain(t *testing.T) {
	for _, size := range []int{0, 10, maxJoined} {
		content := strings.Repeat("x", size)
		e := &entry{encoded: body{[]byte("<"), []byte(content), []byte(">")}}
		b, want := bodyOf([]byte("["), []*entry{e, e}, "]"), "[<"+content+"><"+content+">]"
		for range 2 {
			r, err := b.open()
			sdtest.Must(t, err)
			got, err := io.ReadAll(r)
			if err != nil || string(got) != want || b.size() != len(want) {
				t.Errorf("read %d bytes of %d, want %d: %v", len(got), b.size(), len(want), err)
			}
		}
	}
}
