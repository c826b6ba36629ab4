package config_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/sdgate/sdgate/internal/config"
	"github.com/sdgate/sdgate/internal/httpclient"
	"github.com/sdgate/sdgate/internal/origin/poll"
	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestTheExampleShowsTheDefaults(t *testing.T) {
	t.Setenv("FEED_TOKEN", "feed-secret")
	want := &config.Config{
		Collections: map[string]config.Collection{
			"customers": {Serve: &config.Access{Token: "feed-secret"}, Poll: &poll.Settings{
				Settings: httpclient.Settings{URL: "https://erp.example/sdshare/customers", Timeout: 30 * time.Second},
				Interval: 10 * time.Second, Concurrency: 16, Overlap: 5 * time.Minute, Snapshot: "first", NotFound: "retry",
			}},
			"orders": {Receive: &config.Access{Token: "orders-secret"}},
		},
		Subscribers: map[string]config.Subscriber{"search": {
			Settings:    httpclient.Settings{URL: "https://search.example/push", Timeout: 30 * time.Second},
			Collections: []string{"customers"}, Format: "atom", Start: "beginning", OnReject: "park",
			Batch: config.Batch{Entries: 100, Bytes: 1_000_000},
		}},
	}
	sdtest.Expect(t, "the example", config.NewLoader(config.Env{Config: "testdata/example.yaml"}).Load(), want)

	least, _ := load(t, `
collections:
  customers: {poll: {url: "https://erp.example/sdshare/customers"}, serve: {token: feed-secret}}
  orders: {receive: {token: orders-secret}}
subscribers:
  search: {url: "https://search.example/push", collections: customers}`)
	sdtest.Expect(t, "the defaults", least, want)
}

func TestValuesAreReadAsTheyWereMeant(t *testing.T) {
	t.Setenv("PART", "b")
	for line, change := range map[string]func(*config.Subscriber){
		"auth: {bearer: 0123}":                         func(s *config.Subscriber) { s.Auth.Bearer = "0123" },
		"auth: {bearer:abc}":                           func(s *config.Subscriber) { s.Auth.Bearer = "abc" },
		"auth: {bearer: 1e5}":                          func(s *config.Subscriber) { s.Auth.Bearer = "1e5" },
		"auth: {bearer: !!str 1.0}":                    func(s *config.Subscriber) { s.Auth.Bearer = "1.0" },
		`auth: {bearer: "a${env:PART}$${c}"}`:          func(s *config.Subscriber) { s.Auth.Bearer = "ab${c}" },
		"auth:\n      bearer: |\n        abc":          func(s *config.Subscriber) { s.Auth.Bearer = "abc" },
		`auth: {basic: {username: u, password: " #"}}`: func(s *config.Subscriber) { s.Auth.Basic = httpclient.Basic{Username: "u", Password: " #"} },
		"headers: {x-key: true}":                       func(s *config.Subscriber) { s.Headers = map[string]string{"X-Key": "true"} },
		"batch: {bytes: 2e+06, entries: 1_000}":        func(s *config.Subscriber) { s.Batch.Bytes, s.Batch.Entries = 2_000_000, 1000 },
		"Paused: Yes":                                  func(s *config.Subscriber) { s.Paused = true },
		"onreject: BLOCK":                              func(s *config.Subscriber) { s.OnReject = "block" },
		"timeout: 1m 30s":                              func(s *config.Subscriber) { s.Timeout = 90 * time.Second },
		"batch:":                                       func(*config.Subscriber) {},
	} {
		plain, _ := load(t, withSubscriber())
		want := plain.Subscribers["s"]
		change(&want)
		cfg, problems := load(t, withSubscriber(line))
		sdtest.Expect(t, line+problems, cfg.Subscribers["s"], want)
	}
}

func TestAProblemHasItsPlaceAndItsMendAndNoSecret(t *testing.T) {
	t.Setenv("SECRET", secret)
	collection := func(text string) string { return "collections:\n  c:\n    " + text + "\n" }
	for _, c := range []struct{ file, place, mend string }{
		{withSubscriber("pasued: true"), "7: subscribers.s:", `did you mean "paused"?`},
		{withSubscriber("batch:", "  wiat:"), "8: subscribers.s.batch:", `did you mean "wait"?`},
		{withSubscriber("colour: red"), "7:", "use auth, batch"},
		{withSubscriber("url: http://hunter2.example/"), "7:", "url is given twice"},
		{withSubscriber("timeout: 30"), "7: subscribers.s.timeout:", "such as 30s"},
		{withSubscriber("timeout: -1s"), "7:", "at least 10ms"},
		{withSubscriber("timeout: ${env:SECRET}"), "7:", "such as 30s"},
		{withSubscriber("start: later"), "7:", "beginning or now"},
		{withSubscriber("paused: maybe"), "7:", "true or false"},
		{withSubscriber("batch: {entries: 0}"), "7:", "from 1 to"},
		{withSubscriber("batch: {entries: 1.000}"), "7:", "whole number"},
		{withSubscriber("batch: {bytes: 1MB}"), "7:", "whole number"},
		{withSubscriber("batch: 100"), "7:", "block of key: value"},
		{withSubscriber("auth: hunter2"), "7:", "block of key: value"},
		{withSubscriber("auth: {hunter2}"), "7:", "use basic, bearer, digest or oauth2"},
		{withSubscriber("auth: {bearer=hunter2}"), "7:", "use basic, bearer, digest or oauth2"},
		{withSubscriber("auth: {bearer=hunter2: x}"), "7:", "use basic, bearer, digest or oauth2"},
		{withSubscriber("auth:", "  basic:", "    username: u", "    password: #hunter2"), "10:", "quotes"},
		{withSubscriber("auth: {bearer: abc,hunter2}"), "7:", "quotes"},
		{withSubscriber("auth:", "  bearer: #hunter2"), "8:", "quotes"},
		{withSubscriber("auth: {bearer: hunter2, basic: {username: u}}"), "7:", "only one kind"},
		{withSubscriber("auth: {basic: {password: hunter2}}"), "7:", "username is required"},
		{withSubscriber(`auth: {bearer: "hunter2\nx"}`), "7:", "line break"},
		{withSubscriber("auth:", "  bearer: *hunter2"), "8:", "quotes"},
		{withSubscriber("auth:", "  bearer: |hunter2"), "8:", "quotes"},
		{withSubscriber("auth:", "  bearer: >hunter2"), "8:", "quotes"},
		{withSubscriber("auth:", "  bearer: @hunter2"), "8:", "quotes"},
		{withSubscriber("auth:", "  bearer: !hunter2"), "8:", "quotes"},
		{withSubscriber("auth:", "  bearer: !hunter2 x"), "8:", "quotes"},
		{withSubscriber("auth:", "  bearer: &hunter2"), "8:", "quotes"},
		{withSubscriber("auth:", `  bearer: "hunter2`), "8:", "quotes"},
		{withSubscriber("auth:", "  bearer: a${hunter2"), "8:", "write $${"},
		{withSubscriber("auth:", "  bearer: ${env:SDGATE_NOT_SET}"), "8:", "SDGATE_NOT_SET is not set"},
		{withSubscriber("auth:", "  bearer: ${file:absent}"), "8:", "cannot read absent"},
		{withSubscriber("auth: {bearer: ${env:SECRET}}"), "7:", "quotes"},
		{withSubscriber("headers: {Authorization Bearer hunter2}"), "7:", "Name: value"},
		{withSubscriber("headers: {X-Key: abc,hunter2}"), "7:", "quotes"},
		{withSubscriber("headers: {X-Key: hunter2, x-key: b}"), "7:", "X-Key is given twice"},
		{withSubscriber("tls: {ca: ca.pem}"), "7:", "${file:PATH}"},
		{withSubscriber("tls: {cert: a, key: hunter2}"), "7:", "${file:PATH}"},
		{withSubscriber("<<: defaults"), "7:", "<<: *name"},
		{collection("poll: {interval: 1s}"), "3: collections.c.poll:", "url is required"},
		{collection("poll: {url: \"u:hunter2@host/\"}"), "3:", "starts with http://"},
		{collection("poll: {url: \"http://u:hunter2%@host/\"}"), "3:", "percent-encoded"},
		{collection("poll:\n      url: http://h/feed\n        interval:hunter2"), "4:", "percent-encoded"},
		{collection("poll: {url: \"http://h/\", allowHosts: [\"http://cdn\"]}"), "3:", "no scheme"},
		{collection("poll: {url: \"http://h/\", types: [turtle]}"), "3:", "such as application/rdf+xml"},
		{collection("receive:"), "3:", "anonymous: true"},
		{collection("receive: {anonymous: false}"), "3:", "needs a token"},
		{collection("receive: {token: hunter2, anonymous: true}"), "3:", "remove one"},
		{collection("serve: {anonymous: true}"), "2:", "needs poll"},
		{collection("dump: {interval: 1h}"), "3:", "either url or file"},
		{collection("dump: {file: a.csv, auth: {bearer: hunter2}}"), "3:", "takes no auth"},
		{collection("maxDelete: 10"), "3:", "such as 10%"},
		{collection(`table: {resource: "{id}", vocabulary: "urn:v:"}`), "3:", "name in braces"},
		{collection(`table: {resource: "urn:{id}", vocabulary: "urn:v:", encoding: latin-99}`), "3:", "windows-1252"},
		{collection(`table: {resource: "urn:{id}", vocabulary: "urn:v:", columns: {a: {}, A: {}}}`), "3:", "one column"},
		{collection(`table: {resource: "urn:{id}", vocabulary: "urn:v:", columns: {a: {datatype: date, language: nb}}}`), "3:", "columns.a: takes only one"},
		{collection("receive: {token: hunter2}\n    poll: {url: \"http://h/\"}"), "2:", "one origin"},
		{"collections:\n\tc: {}\n", "2:", "not tabs"},
		{"collections:\n  a/b: {}\n", "2:", "a name has"},
		{"\nsubscriber: {}\n", "2:", `did you mean "subscribers"?`},
		{"subscribers:\n  s:\n    url: http://h/\n", "2:", `["*"]`},
		{"subscribers:\n  s:\n    url: http://h/\n    collections: [*]\n", "4:", "quotes"},
		{withSubscriber() + "  t: {url: \"http://h/\", collections: [thigns]}", "8:", `did you mean "things"?`},
		{withSubscriber("paused:\u00A0true", "start: now"), "7:", "line 7 has a no-break space"},
		{"# ok\n# caf\xe9\n", "2:", "save it as UTF-8"},
	} {
		t.Run("", func(t *testing.T) {
			_, problems := load(t, c.file)
			expectText(t, problems, "a.yaml:"+c.place, c.mend)
			expectNoSecret(t, problems)
			if t.Failed() {
				t.Log(c.file[max(0, len(c.file)-60):])
			}
		})
	}
}

func TestTheSummaryHoldsNoSecret(t *testing.T) {
	cfg, problems := load(t, `
collections:
  a: {poll: {url: "http://u:hunter2@source.example/?key=hunter2", auth: {bearer: hunter2}}, serve: {token: hunter2}}
  b: {receive: {token: hunter2}}
subscribers:
  s: {url: "http://hunter2@s.example/#hunter2", collections: "*", headers: {X-Key: hunter2}}`)
	sdtest.Expect(t, "the problems", problems, "")
	text, err := json.Marshal(cfg.Summary())
	sdtest.Must(t, err)
	expectText(t, string(text), "source.example", "s.example")
	expectNoSecret(t, string(text))
}
