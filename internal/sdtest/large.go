package sdtest

import (
	"bufio"
	"fmt"
	"io"
	"strings"
)

// WriteLargeSnapshot writes RDF/XML with numbered resources of about 1 KB and eleven
// statements each. Every tenth has its last two in a blank node.
func WriteLargeSnapshot(to io.Writer, resources int) error {
	w, text := bufio.NewWriterSize(to, 64<<10), strings.Repeat("Lorem ipsum dolor sit amet. ", 16)
	_, _ = w.WriteString(`<rdf:RDF xmlns:rdf="` + rdfNamespace + `" xmlns="http://example.org/schema/">`) // an error comes back below
	for n := range resources {
		address := fmt.Sprintf("<street>%d Harbour Street</street><city>Town %d</city>", n%200, n%1000)
		if n%10 == 0 {
			address = `<address rdf:parseType="Resource">` + address + `</address>`
		}
		_, err := fmt.Fprintf(w, `
<Customer rdf:about="%s">
  <name xml:lang="en">Customer %d</name>
  <number rdf:datatype="http://www.w3.org/2001/XMLSchema#integer">%[2]d</number>
  <email>customer-%[2]d@example.org</email>
  <homepage rdf:resource="http://example.org/home/%[2]d"/>
  <parent rdf:resource="%s"/>
  <partner rdf:resource="%s"/>
  <status rdf:resource="http://example.org/status/active"/>
  <note>%s</note>
  %s
</Customer>`, Resource(n), n, Resource(n/2), Resource(n+1), text, address)
		if err != nil {
			return err
		}
	}
	_, _ = w.WriteString(closeRDF)
	return w.Flush()
}
