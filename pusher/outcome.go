package pusher

import (
	"mime"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/sdgate/sdgate/internal/sdshare"
)

// verdict is what a response means for its batch. After any but accepted, nothing in the
// batch is taken to have been applied.
type verdict int

const (
	accepted    verdict = iota
	unavailable         // nothing in the batch is to blame
	busy                // most likely the same, but some answer so to a size
	failed              // with no answer, or one that does not say why; an entry that went alone is the culprit
	stuck               // the subscriber blames an entry that is not in this batch
	refused             // the size or some entry is to blame
	rejected            // the culprit is to blame, or went alone

	// For these, no request was made.
	unsendable // the format cannot carry the culprit
	oversize   // several entries came to more than MaxBytes
)

// outcome is what came of a batch.
type outcome struct {
	verdict
	culprit *entry
	id      string // the entry id in the response, if any

	wait time.Duration // from Retry-After
	err  error
}

// entryID matches the kinds of IRI that entries go by. It leaves out such as "error:timeout".
var entryID = regexp.MustCompile(`^(?i:urn:[^:]+:|tag:[^:]+:|https?://).`)

// namedID returns the entry id that a response blames, as the push proposal defines it, or "".
func namedID(status int, contentType string, body []byte) string {
	mediaType, _, _ := mime.ParseMediaType(contentType) // a malformed type is not text/plain
	words := strings.Fields(strings.TrimPrefix(string(body), "\uFEFF"))
	if status != http.StatusInternalServerError || mediaType != "text/plain" || len(words) != 1 || !entryID.MatchString(words[0]) {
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

	switch status {
	case http.StatusUnauthorized, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusProxyAuthRequired, http.StatusGone:
		return outcome{verdict: unavailable}
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		return outcome{verdict: busy}
	case http.StatusForbidden, http.StatusRequestTimeout, http.StatusTooEarly: // a firewall may forbid a size or a text
		return failure(entries)
	}
	switch refuses := status/100 == 4 || status == http.StatusInternalServerError; {
	case status/100 == 2:
		return outcome{verdict: accepted}
	case status/100 == 3:
		return outcome{verdict: unavailable}
	case refuses && len(entries) == 1:
		return outcome{verdict: rejected, culprit: entries[0]}
	case refuses:
		return outcome{verdict: refused}
	}
	return failure(entries)
}

// failure is the outcome of a request that reached the subscriber, and failed for no known reason.
func failure(entries []*entry) outcome {
	if len(entries) == 1 {
		return outcome{verdict: failed, culprit: entries[0]}
	}
	return outcome{verdict: failed}
}
