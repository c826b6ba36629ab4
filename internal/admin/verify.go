package admin

import (
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/sdgate/sdgate/internal/gateway"
	"github.com/sdgate/sdgate/internal/verify"
)

const progressEvery = 250 * time.Millisecond

// VerifyLine is one line of the answer to a verify, and has one of its fields. The last has Results or Error.
type VerifyLine struct {
	Progress *verify.Progress   `json:"progress,omitempty"`
	Finding  *verify.Finding    `json:"finding,omitempty"`
	Results  []gateway.Verified `json:"results,omitempty"`
	Error    string             `json:"error,omitempty"`
}

// verifyHandler answers with a line of JSON at a time. The work ends if the caller leaves.
func verifyHandler(op *gateway.Operator) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		request, err := verifyRequestOf(r)
		if err != nil {
			writeError(w, err)
			return
		}
		out := stream(w, "application/x-ndjson")
		_ = http.NewResponseController(w).SetReadDeadline(time.Time{}) // an export may be large
		lines, phase, shown := json.NewEncoder(out), "", time.Time{}
		request.Found = func(f verify.Finding) error { return lines.Encode(VerifyLine{Finding: &f}) }
		request.Progress = func(p verify.Progress) {
			if p.Phase != phase || time.Since(shown) > progressEvery {
				phase, shown = p.Phase, time.Now()
				_, _ = lines.Encode(VerifyLine{Progress: &p}), http.NewResponseController(w).Flush() // if the caller has left, the context says so
			}
		}
		results, err := op.Verify(r.Context(), request)
		switch {
		case err == nil:
			_ = lines.Encode(VerifyLine{Results: results})
		case !out.Began:
			_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(time.Minute))
			writeError(w, err)
		default:
			_ = lines.Encode(VerifyLine{Error: err.Error()})
		}
	}
}

func verifyRequestOf(r *http.Request) (request gateway.VerifyRequest, err error) {
	q, now := r.URL.Query(), time.Now()
	request = gateway.VerifyRequest{Subscriber: r.PathValue("name"), Collection: q.Get("collection"), Repair: q.Get("repair") == "true", Prune: q.Get("prune") == "true"}
	if q.Has("dump") {
		request.Dump, request.DumpName, request.DumpType = r.Body, q.Get("dump"), r.Header.Get("Content-Type")
	} else if r.ContentLength != 0 {
		return request, fmt.Errorf("%w: with an export in the body, give its file's name in dump", errBadRequest)
	}
	request.Exported, err = parseTime("exported", q.Get("exported"), now)
	if request.Exported.IsZero() || request.Exported.After(now) {
		request.Exported = now
	}
	return request, err
}
