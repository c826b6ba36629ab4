package receiver

import (
	"strings"
	"testing"
)

func TestOfTwoEntriesForAResourceTheLaterDateWins(t *testing.T) {
	t.Parallel()
	dated := func(resource, value, date string) string {
		return strings.Replace(put(resource, value), "<id>", "<updated>"+date+"</updated><id>", 1)
	}
	r := start(t, settings{})
	r.mustPush(
		dated("urn:a", "new", "2024-05-17T12:00:00Z"), dated("urn:a", "old", "2024-05-17T13:00:00+02:00"),
		dated("urn:tie", "first", "2024-05-17T12:00:00Z"), dated("urn:tie", "second", "2024-05-17T12:00:00Z"),
		dated("urn:undated", "first", "2024-05-17T12:00:00Z"), put("urn:undated", "second"),
	)
	r.wantState(map[string]string{"urn:a": "new", "urn:tie": "second", "urn:undated": "second"})
}
