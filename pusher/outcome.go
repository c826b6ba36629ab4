package pusher

import (
	"mime"
	"net/http"
	"strings"
	"time"

	"github.com/sdgate/sdgate/internal/sdshare"
)

// verdict is what a response means for its batch. After any but accepted, nothing in the
// batch is taken to have been applied.
type verdict int

const (
	accepted    verdict = iota
	unavailable         // no entry is to blame
	stuck               // the subscriber blames an entry that is not in this batch
	refused             // some entry may be to blame
	tooLarge            // a batch of several
	rejected            // the culprit is to blame, or went alone
	unsendable          // the format cannot carry the culprit, so no request was made
)

// outcome is what came of a batch.
type outcome struct {
	verdict
	culprit *entry
	id      string // the entry id in the response, if any
	size    int    // of the request

	wait time.Duration // from Retry-After
	err  error
}

// namedID returns the entry id that a response blames, as the push proposal defines it, or "".
func namedID(status int, contentType string, body []byte) string {
	mediaType, _, _ := mime.ParseMediaType(contentType) // a malformed type is not text/plain
	words := strings.Fields(strings.TrimPrefix(string(body), "\uFEFF"))
	if status != http.StatusInternalServerError || mediaType != "text/plain" || len(words) != 1 {
		return ""
	}
	return words[0]
}

// judge decides what a response means.
func judge(status int, id string, entries []*entry) outcome {
	if id != "" {
		for _, e := range entries {
			if sdshare.EntryID(e.Fragment) == id {
				return outcome{verdict: rejected, culprit: e, id: id}
			}
		}
		return outcome{verdict: stuck, id: id}
	}

	blames := status == http.StatusInternalServerError || status == http.StatusBadRequest || status == http.StatusUnprocessableEntity
	switch {
	case status/100 == 2:
		return outcome{verdict: accepted}
	case !blames && status != http.StatusRequestEntityTooLarge:
		return outcome{verdict: unavailable}
	case len(entries) == 1:
		return outcome{verdict: rejected, culprit: entries[0]}
	case blames:
		return outcome{verdict: refused}
	}
	return outcome{verdict: tooLarge}
}
