package config

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/caarlos0/env/v11"

	"github.com/sdgate/sdgate/internal/export"
	"github.com/sdgate/sdgate/internal/origin"
)

// Role is a kind of work that a replica may do.
type Role string

// The roles.
const (
	Poller Role = "poller"
	Pusher Role = "pusher"
	Server Role = "server"
)

// Env is the settings of one process. They do not change while it runs.
type Env struct {
	Config      string `env:"CONFIG"`
	Sources     string `env:"SOURCES"`
	Subscribers string `env:"SUBSCRIBERS"`

	NATS    NATS   `envPrefix:"NATS_"`
	DataDir string `env:"DATA_DIR" envDefault:"sdgate-data"`

	Listen      string `env:"LISTEN" envDefault:"127.0.0.1:8080"`
	TLSCert     string `env:"TLS_CERT"`
	TLSKey      string `env:"TLS_KEY"`
	AdminListen string `env:"ADMIN_LISTEN" envDefault:"127.0.0.1:9090"`
	AdminToken  string `env:"ADMIN_TOKEN"`

	Roles    []Role        `env:"ROLES" envDefault:"poller,pusher,server"`
	LeaseTTL time.Duration `env:"LEASE_TTL" envDefault:"20s"`

	LogLevel  slog.Level `env:"LOG_LEVEL" envDefault:"info"`
	LogFormat string     `env:"LOG_FORMAT" envDefault:"text"`

	MaxPageBytes   int64 `env:"MAX_PAGE_BYTES" envDefault:"268435456"`
	MaxPushBytes   int64 `env:"MAX_PUSH_BYTES" envDefault:"67108864"`
	MaxExportBytes int64 `env:"MAX_EXPORT_BYTES" envDefault:"17179869184"`
	MaxXMLDepth    int   `env:"MAX_XML_DEPTH" envDefault:"256"`
}

// NATS says which server to use. Creds, CA, Cert and Key are paths.
type NATS struct {
	URL      string `env:"URL"`
	Creds    string `env:"CREDS"`
	User     string `env:"USER"`
	Password string `env:"PASSWORD"`
	Token    string `env:"TOKEN"`
	CA       string `env:"CA"`
	Cert     string `env:"CERT"`
	Key      string `env:"KEY"`
	Replicas int    `env:"REPLICAS"`
	Domain   string `env:"DOMAIN"`
	MaxBytes int64  `env:"MAX_BYTES"`

	MaxPayload int32 `env:"MAX_PAYLOAD" envDefault:"8388608"` // of the embedded server
}

const envPrefix = "SDGATE_"

// ParseEnv reads the settings from an environment, as os.Environ gives it.
func ParseEnv(environ []string) (Env, error) {
	variables := env.ToMap(environ)
	for name, value := range variables {
		variables[name] = strings.TrimSpace(value) // an env file saved with CRLF leaves a CR
	}
	e, err := env.ParseAsWithOptions[Env](env.Options{Prefix: envPrefix, Environment: variables})
	if bad, ok := errors.AsType[env.ParseError](err); ok {
		return e, explainVariable(bad, variables)
	} else if err != nil {
		return e, err
	}
	e.LogFormat = strings.ToLower(e.LogFormat)
	for i, role := range e.Roles {
		e.Roles[i] = Role(strings.ToLower(strings.TrimSpace(string(role))))
	}
	return e, e.check()
}

// explainVariable names the variable, where the library names the field.
func explainVariable(bad env.ParseError, variables map[string]string) error {
	field, found := reflect.TypeFor[Env]().FieldByName(bad.Name)
	name := envPrefix + field.Tag.Get("env")
	if !found {
		field, _ = reflect.TypeFor[NATS]().FieldByName(bad.Name)
		name = envPrefix + "NATS_" + field.Tag.Get("env")
	}
	want := "a whole number"
	switch field.Type {
	case reflect.TypeFor[time.Duration]():
		want = "a duration such as 20s"
	case reflect.TypeFor[slog.Level]():
		want = "debug, info, warn or error"
	}
	return fmt.Errorf("%s is %q, and must be %s", name, variables[name], want)
}

func (e Env) check() error {
	isAddress := func(s string) bool { _, _, err := net.SplitHostPort(s); return err == nil }
	isUnknown := func(r Role) bool { return r != Poller && r != Pusher && r != Server }
	var errs []error
	require := func(ok bool, name, want string) {
		if !ok {
			errs = append(errs, fmt.Errorf("%s%s must be %s", envPrefix, name, want))
		}
	}
	require(isAddress(e.Listen), "LISTEN", "a host and port, such as 127.0.0.1:8080 or :8080")
	require(isAddress(e.AdminListen), "ADMIN_LISTEN", "a host and port, such as 127.0.0.1:9090 or :9090")
	require((e.TLSCert == "") == (e.TLSKey == ""), "TLS_CERT", "set together with SDGATE_TLS_KEY")
	require(!slices.ContainsFunc(e.Roles, isUnknown), "ROLES", "some of poller, pusher and server, separated by commas")
	require(e.LeaseTTL >= time.Second, "LEASE_TTL", "at least 1s")
	require(e.LogFormat == "text" || e.LogFormat == "json", "LOG_FORMAT", "text or json")
	require(e.MaxPageBytes > 0, "MAX_PAGE_BYTES", "above 0")
	require(e.MaxPushBytes > 0, "MAX_PUSH_BYTES", "above 0")
	require(e.MaxExportBytes > 0, "MAX_EXPORT_BYTES", "above 0")
	require(e.MaxXMLDepth >= 8 && e.MaxXMLDepth <= 10_000, "MAX_XML_DEPTH", "from 8 to 10000")
	require((e.NATS.Cert == "") == (e.NATS.Key == ""), "NATS_CERT", "set together with SDGATE_NATS_KEY")
	require(e.NATS.Replicas >= 0 && e.NATS.Replicas <= 5, "NATS_REPLICAS", "from 1 to 5")
	require(e.NATS.Replicas <= 1 || e.NATS.URL != "", "NATS_REPLICAS", "1 unless SDGATE_NATS_URL names a cluster")
	require(e.NATS.Domain == "" || e.NATS.URL != "" && !strings.ContainsAny(e.NATS.Domain, ".*> \t"), "NATS_DOMAIN", "one word, and set together with SDGATE_NATS_URL")
	require(e.NATS.MaxBytes == 0 || e.NATS.MaxBytes >= 1<<20, "NATS_MAX_BYTES", "at least 1048576 (1 MiB)")
	require(e.NATS.MaxPayload >= 1<<20 && e.NATS.MaxPayload <= 30<<20, "NATS_MAX_PAYLOAD", "from 1048576 (1 MiB) to 31457280 (30 MiB)")
	return errors.Join(errs...)
}

// Limits returns what an origin takes from the environment.
func (e Env) Limits() origin.Env {
	return origin.Env{MaxPageBytes: e.MaxPageBytes, Export: export.Settings{ScratchDir: e.DataDir, MaxBytes: e.MaxExportBytes, MaxXMLDepth: e.MaxXMLDepth}}
}

// Has reports whether the replica has a role.
func (e Env) Has(role Role) bool { return slices.Contains(e.Roles, role) }
