package pusher

import (
	"net/http"
	"testing"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestAWebhookIDRepeatsOnARetryAndNotOnAReplay(t *testing.T) {
	r := newRig(t, func(c *Config) { c.SigningKeys = []string{"whsec_a2V5a2V5a2V5a2V5a2V5a2V5a2V5a2V5"} })
	r.answer(sdtest.Response{Status: http.StatusServiceUnavailable})
	r.put("a=1")
	r.requests(1)
	r.restart()
	r.sub.Respond(nil)
	r.catchUp()
	r.rewind(bridge.Position{})
	r.catchUp()
	id := func(n int) string { return r.sub.Batches()[n].Request.Header.Get("Webhook-Id") }
	if id(0) != id(1) || id(1) == id(2) {
		t.Errorf("the ids are %s, %s on the retry and %s on the replay", id(0), id(1), id(2))
	}
}
