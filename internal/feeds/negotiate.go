package feeds

import (
	"crypto/sha256"
	"fmt"
	"mime"
	"net/http"
	"strconv"
	"strings"
)

// negotiate returns the offered type that the request likes best. If it accepts none, it
// is answered with 406 and the result is "".
func negotiate(w http.ResponseWriter, r *http.Request, offers ...string) (best string) {
	accept, most := acceptOf(r), 0.0
	for _, offer := range offers {
		if q := quality(accept, offer); q > most {
			best, most = offer, q
		}
	}
	if best == "" {
		refuseAccept(w, strings.Join(offers, " or "))
	}
	return best
}

func acceptOf(r *http.Request) string { return strings.Join(r.Header.Values("Accept"), ",") }

func refuseAccept(w http.ResponseWriter, available string) {
	w.Header().Del("ETag")
	http.Error(w, "this is available only as "+available, http.StatusNotAcceptable)
}

// quality returns the q of the most specific range in an Accept header that matches a type.
func quality(accept, mediaType string) float64 {
	if strings.TrimSpace(accept) == "" {
		return 1
	}
	name, params, _ := mime.ParseMediaType(mediaType) // our own, and well-formed
	top, _, _ := strings.Cut(name, "/")
	q, closest := 0.0, 0
	for item := range strings.SplitSeq(accept, ",") {
		wanted, with, _ := mime.ParseMediaType(item) // a malformed range matches nothing
		closeness := map[string]int{"*/*": 1, top + "/*": 2, name: 3}[wanted]
		if version := with["version"]; closeness <= closest || version != "" && version != params["version"] {
			continue
		}
		var err error
		q, err = strconv.ParseFloat(with["q"], 64)
		if err != nil {
			q = 1
		}
		closest = closeness
	}
	return q
}

func acceptsFeed(w http.ResponseWriter, r *http.Request) bool {
	return negotiate(w, r, "application/atom+xml", "application/xml", "text/xml") != ""
}

// isModified sets an ETag that stands for the parts. If the request has it, it is answered
// with 304 and the result is false.
func isModified(w http.ResponseWriter, r *http.Request, parts ...string) bool {
	sum := sha256.Sum256([]byte(r.URL.RawQuery + "\n" + strings.Join(parts, "\n")))
	tag := fmt.Sprintf(`"%x"`, sum[:12])
	w.Header().Set("ETag", "W/"+tag) // weak, since it holds with gzip and without
	if known := strings.Join(r.Header.Values("If-None-Match"), ","); !strings.Contains(known, tag) && known != "*" {
		return true
	}
	w.WriteHeader(http.StatusNotModified)
	return false
}
