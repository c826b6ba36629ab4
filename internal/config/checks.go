package config

import (
	"cmp"
	"encoding/base64"
	"mime"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/sdgate/sdgate/internal/httpclient"
	"github.com/sdgate/sdgate/internal/iri"
	"github.com/sdgate/sdgate/internal/jsonld"
	"github.com/sdgate/sdgate/internal/rdf"
)

// checks are what the tag "is" may name. Each returns the value to keep, and what is wrong
// with it or "".
var checks = map[string]func(text string) (value, problem string){
	"":           func(text string) (string, string) { return text, unless(strings.TrimSpace(text) != "", "is empty") },
	"anything":   func(text string) (string, string) { return text, "" },
	"collection": func(text string) (string, string) { return text, "" }, // the decoder looks it up
	"credential": func(text string) (string, string) {
		text = strings.TrimSpace(text)
		return text, cmp.Or(unless(text != "", "is empty"), unless(httpguts.ValidHeaderFieldValue(text), "holds a line break or a control character"))
	},
	"url": func(text string) (string, string) {
		text = strings.TrimSpace(text)
		u, err := url.Parse(text)
		ok := err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "" && !strings.Contains(text, " ")
		return text, unless(ok, "must be a URL that starts with http:// or https://, with spaces and special characters percent-encoded")
	},
	"iri": func(text string) (string, string) {
		text = strings.TrimSpace(text)
		return text, unless(iri.IsAbsolute(text) && rdf.IsPlainIRI(text), "must be an absolute IRI, without spaces or angle brackets")
	},
	"fullIRI": func(text string) (string, string) {
		text = strings.TrimSpace(text)
		return text, unless(fullIRI.MatchString(text) && !secondIRI.MatchString(text) && rdf.IsPlainIRI(text),
			"must be IRIs written in full, one to an item, such as [http://example.org/ns#a, http://example.org/ns#b]")
	},
	"path": func(text string) (string, string) { // the decoder resolves it
		return text, unless(strings.TrimSpace(text) != "" && !strings.Contains(text, "://"), "must be the path of a file; a URL goes in url")
	},
	"percent": func(text string) (string, string) {
		_, ok := parsePercent(text)
		return text, unless(ok, "must be a percentage from 0% to 100%, such as 10%")
	},
	"rate": func(text string) (string, string) {
		return text, unless(httpclient.ParseRate(text).Count > 0, "must be a whole number of requests in a second, a minute or an hour, such as 5/s, 300/m or 100/h")
	},
	"context": func(text string) (string, string) {
		if _, err := jsonld.ParseContext(text); err != nil {
			return text, err.Error()
		}
		return text, ""
	},
	"mediaType": func(text string) (string, string) {
		name, _, err := mime.ParseMediaType(text)
		return text, unless(err == nil && strings.Contains(name, "/"), "must be media types, such as application/rdf+xml")
	},
	"host": func(text string) (string, string) {
		text = strings.Trim(text, "[]")
		ok := text != "" && (!strings.ContainsAny(text, ":/*@ ") || net.ParseIP(text) != nil)
		return text, unless(ok, "must be whole host names, with no scheme, port or path")
	},
	"signingKeys": func(text string) (string, string) {
		keys := strings.Fields(text) // a secret's file may hold several
		ok := len(keys) > 0 && !slices.ContainsFunc(keys, isWeakKey)
		return text, unless(ok, `must be whsec_ and at least 24 bytes in Base64; make one with: echo "whsec_$(openssl rand -base64 32)"`)
	},
}

// A prefixed name such as ex:owner is an IRI too, and so are two with only a comma between them.
// Neither would match anything.
var (
	fullIRI   = regexp.MustCompile(`^(?i:[a-z][a-z0-9+.-]*://|(urn|tag|did|doi|info|mailto|tel|geo|file):)`)
	secondIRI = regexp.MustCompile(`[,;](?i:https?://|urn:)`)
)

func parsePercent(text string) (percent float64, ok bool) {
	number, marked := strings.CutSuffix(strings.TrimSpace(text), "%")
	percent, err := strconv.ParseFloat(strings.Replace(strings.TrimSpace(number), ",", ".", 1), 64)
	return percent, err == nil && (marked || percent == 0) && percent >= 0 && percent <= 100
}

func isWeakKey(key string) bool {
	secret, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(key, "whsec_"))
	return err != nil || len(secret) < 24
}

func unless(ok bool, problem string) string {
	if ok {
		return ""
	}
	return problem
}
