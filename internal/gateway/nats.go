package gateway

import (
	"fmt"
	"log/slog"
	"os"

	"github.com/nats-io/nats.go"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/config"
)

// Connect embeds the NATS that the environment describes, or starts connecting to it.
func Connect(env config.Env, logger *slog.Logger) (*bridge.Conn, error) {
	n := env.NATS
	options := bridge.Options{URL: n.URL, Replicas: n.Replicas, Domain: n.Domain, MaxBytes: n.MaxBytes, Dir: env.DataDir, MaxPayload: n.MaxPayload, Logger: logger}
	if n.URL == "" {
		return bridge.Connect(options)
	}
	for variable, path := range map[string]string{"CREDS": n.Creds, "CA": n.CA, "CERT": n.Cert, "KEY": n.Key} {
		if _, err := os.Stat(path); path != "" && err != nil {
			return nil, fmt.Errorf("SDGATE_NATS_%s: %w", variable, err)
		}
	}
	add := func(setting string, option nats.Option) {
		if setting != "" {
			options.NATS = append(options.NATS, option)
		}
	}
	add(n.Creds, nats.UserCredentials(n.Creds))
	add(n.User, nats.UserInfo(n.User, n.Password))
	add(n.Token, nats.Token(n.Token))
	add(n.CA, nats.RootCAs(n.CA))
	add(n.Cert, nats.ClientCert(n.Cert, n.Key))
	return bridge.Connect(options)
}
