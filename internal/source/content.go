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
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sdgate/sdgate/bridge"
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
	if looksLikeXML := xmlStart.Match(start); mediaType != linked && linked != "" && len(start) > 0 &&
		looksLikeXML == sdshare.SyntaxOf(linked).IsXML() && looksLikeXML != sdshare.SyntaxOf(mediaType).IsXML() {
		return linked // the server is mistaken
	}
	if sdshare.SyntaxOf(mediaType) == sdshare.Binary {
		name := strings.TrimSuffix(strings.ToLower(resp.Request.URL.Path), ".gz")
		return cmp.Or(typeOfExtension[path.Ext(name)], mediaType)
	}
	return mediaType
}

var (
	xmlStart   = regexp.MustCompile(`^\x{FEFF}?\s*<([?!]|[\w:.-]+\s)`)
	secretName = regexp.MustCompile(`(?i)key|token|secret|passw|pwd|auth|sig|credential|session|jwt|^(code|ticket|x-amz-.*|x-goog-.*)$`)
)

// baseOf returns what a response's relative IRIs resolve against. It reaches every subscriber, so it
// lacks each parameter that may be a secret: one that is named like one, or that the configured URL
// has. Those that are part of the resource's own identifier are public.
func (s *Source) baseOf(resp *http.Response, ids []bridge.Identifier) string {
	address, query, _ := strings.Cut(addressOf(resp), "?")
	if query == "" {
		return address
	}
	_, configured, _ := strings.Cut(s.URL, "?")
	kept := slices.DeleteFunc(strings.Split(query, "&"), func(param string) bool {
		name, value, _ := strings.Cut(param, "=")
		value, _ = url.QueryUnescape(value)
		isPublic := slices.ContainsFunc(ids, func(id bridge.Identifier) bool { return id.IRI == value || strings.Contains(id.IRI, param) })
		return !isPublic && (secretName.MatchString(name) || slices.Contains(strings.Split(configured, "&"), param))
	})
	return strings.TrimSuffix(address+"?"+strings.Join(kept, "&"), "?")
}
