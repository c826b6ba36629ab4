package sdshare

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"strings"
)

// CSVType is that of a table, whatever its separator.
const CSVType = "text/csv"

// IsPacked reports whether a body starts as a gzip file does.
func IsPacked(start []byte) bool { return bytes.HasPrefix(start, []byte{0x1f, 0x8b}) }

// Unpack returns a body that is a gzip file as what it holds, and reports whether it was one.
func Unpack(body io.Reader) (content *bufio.Reader, packed bool, err error) {
	content = bufio.NewReaderSize(body, 4<<10)
	magic, err := content.Peek(2)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, false, err
	} else if !IsPacked(magic) {
		return content, false, nil
	}
	unpacked, err := gzip.NewReader(content)
	if err != nil {
		return nil, true, fmt.Errorf("not valid as gzip: %w", err)
	}
	return bufio.NewReaderSize(unpacked, 64<<10), true, nil
}

var typeOfExtension = map[string]string{
	".rdf": RDFXMLType, ".owl": RDFXMLType, ".xtm": XTMType, ".xml": "application/xml",
	".nt": NTriplesType, ".ttl": "text/turtle", ".nq": "application/n-quads", ".trig": "application/trig",
	".csv": CSVType, ".tsv": CSVType,
}

// TypeOfName returns the type that a file's extension tells, before any .gz, or "".
func TypeOfName(name string) string {
	return typeOfExtension[path.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz"))]
}

// IsType reports whether a media type is one, whatever its parameters.
func IsType(mediaType, name string) bool { return essence(mediaType) == name }

var xmlStart = regexp.MustCompile(`^\x{FEFF}?\s*<([?!]|[\w:.-]+\s)`)

// LooksLikeXML tells the start of XML from that of N-Triples or Turtle.
func LooksLikeXML(start []byte) bool { return xmlStart.Match(start) }
