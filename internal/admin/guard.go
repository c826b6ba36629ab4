package admin

import (
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/sdgate/sdgate/internal/config"
)

func isLoopback(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// authorize decides who may act, or read a resource's data.
func authorize(env config.Env, next http.HandlerFunc) http.HandlerFunc {
	access, crossSite := config.Access{Token: env.AdminToken}, http.NewCrossOriginProtection()
	return func(w http.ResponseWriter, r *http.Request) {
		status, reason := http.StatusForbidden, ""
		switch {
		case crossSite.Check(r) != nil:
			reason = "cross-site requests are refused"
		case access.Allows(r):
		case access.Token != "":
			w.Header().Set("WWW-Authenticate", `Bearer realm="sdgate"`)
			status, reason = http.StatusUnauthorized, "this needs the gateway's SDGATE_ADMIN_TOKEN, as a bearer token"
		case !isLoopback(env.AdminListen):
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
