package demo

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"time"
)

// Printer returns a subscriber that writes a line for each station that it is sent.
func Printer(out io.Writer) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var feed struct {
			Entries []struct {
				Resource    string `xml:"resource"`
				Temperature string `xml:"content>RDF>Station>temperature"`
			} `xml:"entry"`
		}
		if err := xml.NewDecoder(r.Body).Decode(&feed); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		for _, e := range feed.Entries {
			_, _ = fmt.Fprintf(out, "%s  push  %-38s %s\n", time.Now().Format(time.TimeOnly), e.Resource, cmp.Or(e.Temperature, "deleted"))
		}
	}
}
