package config

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"net/http"
	"strings"
)

// Access says who may push to a collection, or pull it.
type Access struct {
	Token     string `key:"token" is:"credential"`
	Anonymous bool   `key:"anonymous,shown"`
}

const needsAccess = "needs a token, or anonymous: true to be open to anyone"

// Check requires one of the two.
func (a Access) Check() error {
	switch {
	case a.Token == "" && !a.Anonymous:
		return errors.New(needsAccess)
	case a.Token != "" && a.Anonymous:
		return errors.New("has both a token and anonymous: true; remove one")
	}
	return nil
}

// Allows reports whether a request has the token, as a bearer token or a basic password.
// The time that it takes tells nothing of the token, not even its length.
func (a Access) Allows(r *http.Request) bool {
	_, offered, _ := r.BasicAuth()
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		offered = strings.TrimSpace(token)
	}
	got, want := sha256.Sum256([]byte(offered)), sha256.Sum256([]byte(a.Token))
	return a.Anonymous || a.Token != "" && subtle.ConstantTimeCompare(got[:], want[:]) == 1
}

// Challenge answers a request that is not allowed.
func Challenge(w http.ResponseWriter) {
	w.Header()["Www-Authenticate"] = []string{`Basic realm="sdgate"`, `Bearer realm="sdgate"`}
	http.Error(w, "the token is missing or wrong; send it as a bearer token or a basic password", http.StatusUnauthorized)
}
