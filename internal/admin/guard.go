package admin

import (
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/sdgate/sdgate/internal/config"
)

// guard decides who may act, or read a resource's data.
type guard struct {
	access    config.Access
	loopback  bool
	crossSite http.CrossOriginProtection
}

func newGuard(env config.Env) *guard {
	return &guard{access: config.Access{Token: env.AdminToken}, loopback: isLoopback(env.AdminListen)}
}

func isLoopback(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

func (g *guard) protect(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		status, reason := http.StatusForbidden, ""
		switch {
		case g.crossSite.Check(r) != nil:
			reason = "cross-site requests are refused"
		case g.access.Allows(r):
		case g.access.Token != "":
			w.Header().Set("WWW-Authenticate", `Bearer realm="sdgate"`)
			status, reason = http.StatusUnauthorized, "this needs the gateway's SDGATE_ADMIN_TOKEN, as a bearer token"
		case !g.loopback:
			reason = "the admin port is not on loopback, so this needs SDGATE_ADMIN_TOKEN to be set on the gateway"
		case !isLoopback(r.Host):
			// Another site's name can be made to resolve to loopback.
			reason = "without SDGATE_ADMIN_TOKEN, the gateway must be addressed as localhost or 127.0.0.1"
		}
		if reason != "" {
			writeJSON(w, status, Reply{Error: reason})
			return
		}
		next(w, r)
	}
}
