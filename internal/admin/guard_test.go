package admin

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/sdgate/sdgate/internal/config"
)

func TestGuardDecidesWhoMayAct(t *testing.T) {
	const local, open = "127.0.0.1:9090", ":9090"
	for name, c := range map[string]struct {
		listen, token, host string
		header              http.Header
		want                int
	}{
		"loopback":                  {local, "", local, nil, 200},
		"loopback by name":          {"localhost:9090", "", "[::1]:9090", nil, 200},
		"another name for loopback": {local, "", "rebound.example:9090", nil, 403},
		"every interface":           {open, "", local, nil, 403},
		"every IPv4 interface":      {"0.0.0.0:9090", "", local, nil, 403},
		"an empty token":            {open, "", local, http.Header{"Authorization": {"Bearer "}}, 403},
		"the token":                 {open, "sesame", "gateway.example", http.Header{"Authorization": {"Bearer sesame"}}, 200},
		"a wrong token":             {open, "sesame", local, http.Header{"Authorization": {"Bearer barley"}}, 401},
		"no token on loopback":      {local, "sesame", local, nil, 401},
		"its own page":              {local, "", local, http.Header{"Origin": {"http://" + local}}, 200},
		"another origin":            {local, "", local, http.Header{"Origin": {"http://127.0.0.1:3000"}}, 403},
		"another site, with token":  {open, "sesame", local, http.Header{"Authorization": {"Bearer sesame"}, "Sec-Fetch-Site": {"cross-site"}}, 403},
	} {
		r, w, acted := httptest.NewRequest(http.MethodPost, "/", nil), httptest.NewRecorder(), false
		r.Host, r.Header = c.host, c.header
		authorize(config.Env{AdminListen: c.listen, AdminToken: c.token}, func(http.ResponseWriter, *http.Request) { acted = true })(w, r)
		if w.Code != c.want || acted != (c.want == http.StatusOK) {
			t.Errorf("%s: status %d and acted %t, want %d", name, w.Code, acted, c.want)
		}
	}
}
