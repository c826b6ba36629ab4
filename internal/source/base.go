package source

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/sdgate/sdgate/bridge"
)

var (
	secretName = regexp.MustCompile(`(?i)(key|token|secret|passw(or)?d|pwd|credentials?|session|sess(ion)?_?id|jwt|signature|hmac|authorization)$` +
		`|(^|[^a-z])(o?auth|sig|sid|pass|key|token|secret)($|[^a-z])|^(code|ticket|x-amz-.*|x-goog-.*)$`)
	sessionInPath = regexp.MustCompile(`(?i);\w*sess\w*=[^/;]*`)
)

// baseOf returns what a response's relative IRIs resolve against. It reaches every subscriber, so it
// lacks each parameter that may be a secret: one that is named like one, or has a value that the
// configured URL has. Those that are part of the resource's own identifier are public.
func (s *Source) baseOf(resp *http.Response, ids []bridge.Identifier) string {
	address, query, _ := strings.Cut(addressOf(resp), "?")
	if strings.Contains(address, ";") {
		address = sessionInPath.ReplaceAllString(address, "")
	}
	if query == "" {
		return address
	}
	_, configured, _ := strings.Cut(s.URL, "?")
	kept := slices.DeleteFunc(strings.Split(query, "&"), func(param string) bool {
		name, value := splitParam(param)
		namesIt := func(id bridge.Identifier) bool {
			return id.IRI == value || strings.HasSuffix(id.IRI, "/"+value) || strings.Contains(id.IRI, param)
		}
		isConfigured := func(other string) bool {
			_, secret := splitParam(other)
			return other == param || secret == value && len(value) > 3
		}
		return !slices.ContainsFunc(ids, namesIt) && (slices.ContainsFunc(strings.Split(configured, "&"), isConfigured) || secretName.MatchString(name))
	})
	return strings.TrimSuffix(address+"?"+strings.Join(kept, "&"), "?")
}

func splitParam(param string) (name, value string) {
	name, value, _ = strings.Cut(param, "=")
	value, _ = url.QueryUnescape(value) // empty if it is malformed
	return name, value
}
