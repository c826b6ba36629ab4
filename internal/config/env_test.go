package config_test

import (
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/sdgate/sdgate/internal/config"
	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestEnvironmentDefaults(t *testing.T) {
	got, err := config.ParseEnv([]string{"SDGATE_PORT=tcp://10.0.0.1:80", "SDGATE_LISTEN=", "LOG_LEVEL=loud"})
	sdtest.Must(t, err)
	sdtest.Expect(t, "the settings", got, config.Env{
		DataDir: "sdgate-data", Listen: "127.0.0.1:8080", AdminListen: "127.0.0.1:9090",
		Roles: []config.Role{config.Poller, config.Pusher, config.Server}, LeaseTTL: 20 * time.Second,
		LogLevel: slog.LevelInfo, LogFormat: "text",
		MaxPageBytes: 256 << 20, MaxPushBytes: 64 << 20, MaxExportBytes: 16 << 30, MaxXMLDepth: 256, NATS: config.NATS{MaxPayload: 8 << 20},
	})
}

func TestRolesMayHaveBlanksAndCapitals(t *testing.T) {
	got, err := config.ParseEnv([]string{"SDGATE_ROLES=Pusher, server\r"})
	sdtest.Must(t, err)
	sdtest.Expect(t, "the roles", got.Roles, []config.Role{config.Pusher, config.Server})
}

func TestABadVariableIsNamedWithWhatItMustBe(t *testing.T) {
	for _, c := range []struct{ name, value, must string }{
		{"LEASE_TTL", "20", "such as 20s"},
		{"LEASE_TTL", "1ms", "at least 1s"},
		{"LOG_LEVEL", "loud", "debug, info"},
		{"LOG_FORMAT", "xml", "text or json"},
		{"ROLES", "poller,puller", "poller, pusher and server"},
		{"LISTEN", "8080", "host and port"},
		{"ADMIN_LISTEN", "http://localhost:9090", "host and port"},
		{"TLS_CERT", "cert.pem", "SDGATE_TLS_KEY"},
		{"MAX_PAGE_BYTES", "1MB", "whole number"},
		{"MAX_PUSH_BYTES", "0", "above 0"},
		{"MAX_XML_DEPTH", "1", "from 8"},
		{"NATS_CERT", "cert.pem", "SDGATE_NATS_KEY"},
		{"NATS_REPLICAS", "three", "whole number"},
		{"NATS_REPLICAS", "3", "SDGATE_NATS_URL"},
		{"NATS_MAX_PAYLOAD", "1024", "1 MiB"},
	} {
		_, err := config.ParseEnv([]string{"SDGATE_" + c.name + "=" + c.value, "SDGATE_NATS_PASSWORD=" + secret})
		expectText(t, fmt.Sprint(err), "SDGATE_"+c.name+" ", c.must)
		expectNoSecret(t, fmt.Sprint(err))
	}
}

func TestListsOfNamesAndURLs(t *testing.T) {
	t.Setenv("FEED", "http://h/feed")
	for _, c := range []struct {
		list, want string
		problems   []string
	}{
		{"a=http://h/1,b=http://h/2", "a=1 b=2", nil},
		{"a = http://h/1 , b = ${env:FEED},", "a=1 b=feed", nil},
		{"a=http://h/1,2?f=x,y&g=u,v=w,b=http://h/2", "a=1,2?f=x,y&g=u,v=w b=2", nil},
		{"a=http://h/1,b=h/hunter2", "a=1", []string{"SDGATE_SOURCES: collections.b.poll.url: must be a URL"}},
		{"a=http://h/1?x,b=htp://h/2", "a=1?x", []string{"collections.b.poll.url: must be a URL"}},
		{"a=http://h/1,http://h/hunter2", "a=1", []string{"must be name=url,name=url"}},
		{"a=http://h/1 b=http://h/2", "", []string{"collections.a.poll.url: must be a URL"}},
		{"http://h/?key=hunter2", "", []string{"must be name=url,name=url"}},
		{"a=http://h/1,a=http://h/2", "", []string{"also defined at SDGATE_SOURCES"}},
	} {
		t.Run(c.list, func(t *testing.T) {
			f := newFolder(t)
			f.Loader = config.NewLoader(config.Env{Config: f.dir, Sources: c.list})
			f.expectLoad(c.want, c.problems...)
			expectNoSecret(t, f.problems(f.Load()))
		})
	}
}

func TestListedSubscribersTakeEveryCollectionAndAreNotStored(t *testing.T) {
	f := newFolder(t)
	f.write("x.yaml", sources("b=1"))
	f.Loader = config.NewLoader(config.Env{Config: f.dir, Sources: "a=http://h/1", Subscribers: "s=http://u:hunter2@s/"})
	cfg := f.Load()
	sdtest.Expect(t, "the collections", cfg.CollectionsOf(cfg.Subscribers["s"]), []string{"a", "b"})
	remembered, err := f.Remembered()
	sdtest.Must(t, err)
	expectNoSecret(t, string(remembered))
}
