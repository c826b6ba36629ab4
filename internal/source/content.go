package source

import (
	"bytes"
	"cmp"
	"net/http"
	"strings"

	"github.com/sdgate/sdgate/internal/sdshare"
)

// typeOf returns the type in which a response is to be read. That is its link's, unless the response
// names another RDF syntax. Many servers call anything text/plain, so that names none.
func typeOf(linked string, resp *http.Response) string {
	said := resp.Header.Get("Content-Type")
	if syntax := sdshare.SyntaxOf(said); syntax.IsRDF() && sdshare.SyntaxOf(linked).IsRDF() && syntax != sdshare.SyntaxOf(linked) &&
		!strings.HasPrefix(strings.ToLower(said), "text/plain") {
		return said
	}
	return cmp.Or(linked, said)
}

// snapshotType also goes by a file's name, where no type tells more than that it is a file.
func snapshotType(linked string, resp *http.Response, start []byte) string {
	mediaType := typeOf(linked, resp)
	if looksLikeXML := sdshare.LooksLikeXML(start); mediaType != linked && linked != "" && (len(bytes.TrimSpace(start)) == 0 ||
		looksLikeXML == sdshare.SyntaxOf(linked).IsXML() && looksLikeXML != sdshare.SyntaxOf(mediaType).IsXML()) {
		return linked // the server is mistaken, or proves nothing
	}
	if sdshare.SyntaxOf(mediaType) == sdshare.Binary {
		return cmp.Or(sdshare.TypeOfName(resp.Request.URL.Path), mediaType)
	}
	return mediaType
}
