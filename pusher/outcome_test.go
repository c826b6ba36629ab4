package pusher

import (
	"fmt"
	"slices"
	"testing"

	"github.com/sdgate/sdgate/internal/sdshare"
	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestNamedID(t *testing.T) {
	for _, c := range []struct {
		status                  int
		contentType, body, want string
	}{
		{500, "text/plain", "urn:x:a", "urn:x:a"},
		{500, "Text/Plain; charset=UTF-8", "\uFEFF urn:x:a\r\n", "urn:x:a"},
		{500, "text/plain", "https://example.org/7", "https://example.org/7"},
		{500, "text/plain", "error\n", ""},
		{500, "text/plain", "Error:", ""},
		{500, "text/plain", "error:timeout", ""},
		{500, "text/plain", `{"error":"urn:x:a"}`, ""},
		{500, "text/plain", "Internal Server Error", ""},
		{500, "text/plain", " \n", ""},
		{500, "text/html", "urn:x:a", ""},
		{500, "", "urn:x:a", ""},
		{400, "text/plain", "urn:x:a", ""},
		{200, "text/plain", "OK", ""},
	} {
		sdtest.Expect(t, fmt.Sprint(c), namedID(c.status, c.contentType, []byte(c.body)), c.want)
	}
}

func TestJudge(t *testing.T) {
	var entries []*entry
	for _, f := range fragments("a=1 b=1") {
		entries = append(entries, &entry{Fragment: f})
	}
	const none = -1
	for _, c := range []struct {
		statuses []int
		id       string
		entries  int
		want     verdict
		culprit  int
	}{
		{[]int{200, 201, 202, 204}, "", 2, accepted, none},
		{[]int{301, 304, 307, 401, 404, 405}, "", 1, unavailable, none},
		{[]int{429, 503}, "", 1, busy, none},
		{[]int{403, 408, 502, 504}, "", 2, failed, none},
		{[]int{403, 408, 502, 504}, "", 1, failed, 0},
		{[]int{400, 413, 422, 500}, "", 2, refused, none},
		{[]int{400, 409, 413, 415, 422, 500}, "", 1, rejected, 0},
		{[]int{500}, sdshare.EntryID(entries[1].Fragment), 2, rejected, 1},
		{[]int{500}, sdshare.EntryID(entries[1].Fragment), 1, stuck, none},
	} {
		for _, status := range c.statuses {
			o := judge(status, c.id, entries[:c.entries])
			what := fmt.Sprintf("%d %q to %d entries", status, c.id, c.entries)
			sdtest.Expect(t, "the verdict on "+what, o.verdict, c.want)
			sdtest.Expect(t, "the culprit of "+what, slices.Index(entries, o.culprit), c.culprit)
		}
	}
}
