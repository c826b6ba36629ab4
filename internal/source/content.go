package source

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"regexp"
	"strings"

	"github.com/sdgate/sdgate/internal/sdshare"
)

var gzipMagic = []byte{0x1f, 0x8b}

// unpack returns a body that is a gzip file as what it holds, and reports whether it was one.
func unpack(body io.Reader) (content *bufio.Reader, packed bool, err error) {
	content = bufio.NewReader(body)
	magic, err := content.Peek(2)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, false, err
	} else if !bytes.Equal(magic, gzipMagic) {
		return content, false, nil
	}
	unpacked, err := gzip.NewReader(content)
	if err != nil {
		return nil, true, fmt.Errorf("not valid as gzip: %w", err)
	}
	return bufio.NewReaderSize(unpacked, 64<<10), true, nil
}

var typeOfExtension = map[string]string{
	".rdf": sdshare.RDFXMLType, ".owl": sdshare.RDFXMLType, ".xtm": sdshare.XTMType, ".xml": "application/xml",
	".nt": sdshare.NTriplesType, ".ttl": "text/turtle", ".nq": "application/n-quads", ".trig": "application/trig",
}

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
	if looksLikeXML := xmlStart.Match(start); mediaType != linked && linked != "" && (len(bytes.TrimSpace(start)) == 0 ||
		looksLikeXML == sdshare.SyntaxOf(linked).IsXML() && looksLikeXML != sdshare.SyntaxOf(mediaType).IsXML()) {
		return linked // the server is mistaken, or proves nothing
	}
	if sdshare.SyntaxOf(mediaType) == sdshare.Binary {
		name := strings.TrimSuffix(strings.ToLower(resp.Request.URL.Path), ".gz")
		return cmp.Or(typeOfExtension[path.Ext(name)], mediaType)
	}
	return mediaType
}

var xmlStart = regexp.MustCompile(`^\x{FEFF}?\s*<([?!]|[\w:.-]+\s)`)
