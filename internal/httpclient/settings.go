package httpclient

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"time"
)

// Settings is the keys that every source and subscriber has, with their secrets resolved.
type Settings struct {
	URL     string            `key:"url,required,shown" is:"url"`
	Headers map[string]string `key:"headers,credentials"`
	Auth    Auth              `key:"auth,credentials"`
	TLS     TLS               `key:"tls"`
	Timeout time.Duration     `key:"timeout,shown" default:"30s" min:"10ms"`
}

// Auth is at most one kind of authentication.
type Auth struct {
	Basic  Basic   `key:"basic,credentials"`
	Digest Basic   `key:"digest,credentials"`
	Bearer string  `key:"bearer" is:"credential"`
	OAuth2 *OAuth2 `key:"oauth2"`
}

// Basic is a user and a password.
type Basic struct {
	Username string `key:"username,required"`
	Password string `key:"password"`
}

// OAuth2 is the settings of the client credentials grant.
type OAuth2 struct {
	TokenURL     string   `key:"tokenUrl,required" is:"url"`
	ClientID     string   `key:"clientId,required"`
	ClientSecret string   `key:"clientSecret,required" is:"credential"`
	Scopes       []string `key:"scopes,words" is:"anything"`
	Audience     string   `key:"audience"`
}

// Check refuses two kinds at once.
func (a Auth) Check() error {
	if a != (Auth{Basic: a.Basic}) && a != (Auth{Digest: a.Digest}) && a != (Auth{Bearer: a.Bearer}) && a != (Auth{OAuth2: a.OAuth2}) {
		return errors.New("takes only one kind of authentication")
	}
	return nil
}

// TLS is certificates and a key, in PEM.
type TLS struct {
	CA   string `key:"ca"`
	Cert string `key:"cert"`
	Key  string `key:"key"`
}

// Check says what is wrong with them.
func (t TLS) Check() error {
	_, err := t.config()
	return err
}

func (t TLS) config() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if t.CA != "" {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM([]byte(t.CA)) {
			return nil, errors.New("ca holds no certificate in PEM; for a file, write ${file:PATH}")
		}
	}
	if t.Cert != "" || t.Key != "" {
		pair, err := tls.X509KeyPair([]byte(t.Cert), []byte(t.Key))
		if err != nil {
			return nil, fmt.Errorf("cert and key are not a pair in PEM; for a file, write ${file:PATH}: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
