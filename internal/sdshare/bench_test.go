package sdshare

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/sdgate/sdgate/fragment"
	"github.com/sdgate/sdgate/internal/strictxml"
)

// kilobyte returns an RDF/XML fragment of about that size.
func kilobyte() Document {
	const resource = "http://example.org/customer/123456"
	body := fmt.Appendf(nil, `<?xml version="1.0"?>
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:ex="http://example.org/terms#">
<rdf:Description rdf:about=%q>`, resource)
	for i := 0; len(body) < 980; i++ {
		body = fmt.Appendf(body, "\n  <ex:field%[1]d>The value of field number %[1]d, in a few words</ex:field%[1]d>", i)
	}
	return Document{
		Identifiers: []fragment.Identifier{{Kind: fragment.Resource, IRI: resource}}, MediaType: RDFXMLType, Address: resource,
		Body: append(body, "\n</rdf:Description>\n</rdf:RDF>\n"...),
	}
}

func BenchmarkFragment(b *testing.B) {
	d := kilobyte()
	b.ReportAllocs()
	for b.Loop() {
		if _, err := d.Fragment(); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkReadPushOf100(b *testing.B) {
	f, err := kilobyte().Fragment()
	if err != nil {
		b.Fatal(err)
	}
	feed := append(append(OpenPush("c", f), bytes.Repeat(bytes.Join(PushEntry(f), nil), 100)...), CloseFeed...)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := ReadPush(bytes.NewReader(feed), "http://gateway.example/push/c", strictxml.Options{}); err != nil {
			b.Fatal(err)
		}
	}
}
