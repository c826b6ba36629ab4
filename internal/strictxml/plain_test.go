package strictxml

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// readAll lists a document's tokens, and then its error.
func readAll(document string, neverPlain bool) (tokens []string) {
	s, t, err := newScanner(strings.NewReader(document), Options{}, neverPlain)
	for ; err == nil; t, err = s.Next() {
		tokens = append(tokens, fmt.Sprintf("%+v", t))
	}
	if errors.Is(err, io.EOF) {
		return tokens
	}
	return append(tokens, err.Error())
}

func FuzzPlainTokensAreWhatTheDecoderReads(f *testing.F) {
	for _, document := range []string{
		"\n<a xmlns:p=\"urn:p\" p:x=\"1\"\r\n y='2'>\n<p:b/>text<c z=\"a/\"></c >blå &amp; <d />]]<![CDATA[<]]><e/>\r\n</a>\n",
		"<?xml version='1.0' encoding='ISO-8859-1'?>\n<a b=\"\xe5\">\xc3\xa5<b/></a>",
		"<!DOCTYPE a [<!ENTITY e 'x'>]><a>&e;<b c=\"&e;\"/><b c=\"\t\"/>\n\n</b>",
		"<a b=\"1\"c=\"2\" b=\"3\"/>", "<a>\uFFFE</a>", "<a>\x01</a>", "<a>]]></a>", "<a:b:c/>", "<a/ >", "<a/>x<b/>", "<blå/>", "<a b=\"<\"/>",
		"<a>" + strings.Repeat("<b c=\"d\">é\n</b><e/>", 500) + "</x>",
	} {
		f.Add(document)
	}
	f.Fuzz(func(t *testing.T, document string) {
		if diff := cmp.Diff(readAll(document, true), readAll(document, false)); diff != "" {
			t.Errorf("%q (-decoder +plain):\n%s", document, diff)
		}
	})
}
