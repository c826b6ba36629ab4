package receiver

import (
	"fmt"
	"net/http"
	"runtime"

	"golang.org/x/sync/semaphore"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/sdshare"
	"github.com/sdgate/sdgate/internal/strictxml"
)

// parsing bounds the memory of parsed fragments. More at once than cores would gain nothing.
var parsing = semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0)))

// read checks a whole request, and returns its fragments in order.
func (r *Receiver) read(req *http.Request, body *body) ([]*bridge.Fragment, *refusal) {
	if req.URL.Query().Has("resource") {
		return r.readResources(req, body)
	}
	entries, err := sdshare.ReadPush(body, addressOf(req), r.xmlOptions(req))
	if body.refused != nil {
		return nil, body.refused
	} else if err != nil {
		return nil, &refusal{status: http.StatusBadRequest, cause: fmt.Errorf("not an Atom feed: %w", err)}
	}

	if err := parsing.Acquire(req.Context(), 1); err != nil {
		return nil, unavailable(err)
	}
	defer parsing.Release(1)
	fragments := make([]*bridge.Fragment, len(entries))
	for i, e := range entries {
		if refused := r.checkSize(e.Document); refused != nil {
			return nil, refused
		}
		fragments[i], err = e.Fragment()
		if err != nil {
			return nil, refuseEntry(i, e, err)
		}
		if body.Keep(len(fragments[i].Body)-len(e.Body)) != nil {
			return nil, body.refused
		}
		e.Body = nil
	}
	return inOrder(fragments), nil
}

func refuseEntry(index int, e *sdshare.Pushed, cause error) *refusal {
	refused := &refusal{status: http.StatusInternalServerError, entryID: e.ID, cause: cause}
	if len(e.Identifiers) > 0 {
		refused.resource = e.Identifiers[0].IRI
	}
	if e.ID == "" {
		refused.status, refused.cause = http.StatusBadRequest, fmt.Errorf("entry %d, which has no id: %w", index+1, cause)
	}
	return refused
}

// checkSize refuses a fragment that could never be logged, before it is parsed.
func (r *Receiver) checkSize(d sdshare.Document) *refusal {
	limit := r.conn.JetStream().Conn().MaxPayload()
	if int64(len(d.Body)) <= limit || len(d.Identifiers) == 0 {
		return nil
	}
	return tooLarge(d.Identifiers, fmt.Errorf("the fragment is over the NATS max_payload of %d bytes", limit))
}

func tooLarge(ids []bridge.Identifier, cause error) *refusal {
	return &refusal{status: http.StatusRequestEntityTooLarge, resource: ids[0].IRI, cause: fmt.Errorf("%.200q: %w", ids[0].IRI, cause)}
}

func (r *Receiver) xmlOptions(req *http.Request) strictxml.Options {
	return strictxml.Options{Charset: sdshare.Param(req.Header.Get("Content-Type"), "charset"), MaxDepth: r.env.MaxXMLDepth}
}

// addressOf returns the collection's URL, which stands in for a base or a prefix that the
// sender did not give.
func addressOf(req *http.Request) string {
	scheme := "http://"
	if req.TLS != nil {
		scheme = "https://"
	}
	return scheme + req.Host + "/push/" + req.PathValue("collection")
}
