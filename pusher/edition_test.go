package pusher

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/httpclient"
	"github.com/sdgate/sdgate/internal/sdshare"
	"github.com/sdgate/sdgate/internal/sdtest"
)

func (r *rig) makeEdition(name, shorthand string) {
	r.writer.SetEdition(name)
	r.put(shorthand)
	sdtest.Must(r.t, r.writer.MarkEdition(r.t.Context()))
}

func TestWhatWasReadUnderAnotherEditionIsNotSent(t *testing.T) {
	var r *rig
	wanted, meanwhile := "wide", func() {}
	r = newRig(t, func(c *Config) {
		c.Edition, c.MaxEntries = func() string { return wanted }, 1
		c.Pace = func(context.Context) (func(), error) {
			meanwhile()
			meanwhile = func() {}
			return func() {}, nil
		}
	})
	r.makeEdition("wide", "a=wide")
	meanwhile = func() { wanted = "narrow" }
	r.round()
	r.round()
	r.expectSent()
	sdtest.Expect(t, "the state", r.status().State, Waiting)
	r.makeEdition("narrow", "a=narrow")
	r.catchUp()
	r.expectSent("a=narrow")

	// A whole edit may pass between reading and sending.
	r.put("b=narrow")
	meanwhile = func() {
		wanted = "narrower"
		r.makeEdition(wanted, "b=narrower")
	}
	r.catchUp()
	r.expectSent("b=narrower")
}

func TestAnEditDuringTheWaitForATokenStopsTheRequest(t *testing.T) {
	var wanted atomic.Pointer[string]
	wanted.Store(new("wide"))
	login := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		wanted.Store(new("narrow"))
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"access_token": "token"}`)
	}))
	t.Cleanup(login.Close)
	r := newRig(t, func(c *Config) {
		client, err := httpclient.New(httpclient.Settings{URL: c.URL, Auth: httpclient.Auth{OAuth2: &httpclient.OAuth2{TokenURL: login.URL}}}, 1, nil)
		sdtest.Must(t, err)
		c.Client, c.Edition = client.Client, func() string { return *wanted.Load() }
	})
	r.makeEdition("wide", "a=wide")
	r.round()
	r.expectSent()
	sdtest.Expect(t, "the state", r.status().State, Waiting)
	r.makeEdition("narrow", "a=narrow")
	r.catchUp()
	r.expectSent("a=narrow")
}

func TestASubscriberThatWasPausedFromItsStartIsNotToldWhatHasLeft(t *testing.T) {
	r := newRig(t, func(c *Config) { c.Edition, c.Paused = func() string { return "view" }, true })
	r.makeEdition("view", "a=1 b=1")
	r.round()
	r.append([]*bridge.Fragment{sdshare.Deletion(fragments("a=1")[0].Identifiers, sdtest.RDFXML, "")})
	r.restart(func(c *Config) { c.Paused = false })
	r.catchUp()
	r.expectSent("b=1")
}
