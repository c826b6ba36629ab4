package sparql

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sdgate/sdgate/internal/httpclient"
	"github.com/sdgate/sdgate/internal/rdf"
)

type subjects map[string]bool

func (s subjects) Add(statement rdf.Statement) error { s[statement.Subject.Value] = true; return nil }
func (s subjects) Clear()                            { clear(s) }

// misbehaving is a store of 1,000 statements, with faults that the real ones in e2e cannot be made to show.
type misbehaving struct {
	limit      int // it cuts results off there, and does not say so
	subjects   string
	header     http.Header
	beforePage func(rows []int) []int
	spoil      func(body string) string
}

func (m misbehaving) start(t *testing.T) *Endpoint {
	var rows []int
	for n := range 1000 {
		rows = append(rows, n)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query, limit, offset := r.FormValue("query"), len(rows), 0
		if _, page, isPage := strings.Cut(query, "LIMIT "); isPage {
			_, _ = fmt.Sscanf(page, "%d OFFSET %d", &limit, &offset)
			if m.beforePage != nil {
				rows = m.beforePage(rows)
			}
		}
		var found []string
		for _, n := range rows[min(offset, len(rows)):min(offset+limit, len(rows))] {
			if strings.Contains(query, "?text") {
				found = append(found, fmt.Sprintf(`{"s": {"type": %q, "value": "s%d"}, "p": {"type": "uri", "value": "p"}, "o": {"type": "literal", "value": ""}}`, cmp.Or(m.subjects, "uri"), n))
			}
		}
		if strings.Contains(query, "COUNT") {
			found = append(found, fmt.Sprintf(`{"count": {"type": "literal", "value": "%d"}}`, len(rows)))
		}
		body := `{"head": {"vars": []}, "results": {"ordered": true, "bindings": [` + strings.Join(found[:min(len(found), cmp.Or(m.limit, 2000))], ",") + `]}}`
		if m.spoil != nil {
			body = m.spoil(body)
		}
		maps.Copy(w.Header(), m.header)
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(server.Close)
	client, err := httpclient.New(httpclient.Settings{URL: server.URL + "?key=hush-hush"}, 1, nil)
	if err != nil {
		t.Fatal(err)
	}
	return &Endpoint{Client: client, Timeout: time.Minute, Progress: func(int, int) {}}
}

// withoutObject spoils the row of a subject, the first few times that it is given.
func withoutObject(subject string, times int) func(string) string {
	start := subject + `"}, "p": {"type": "uri", "value": "p"}, `
	return func(body string) string {
		if times == 0 || !strings.Contains(body, start) {
			return body
		}
		times--
		return strings.Replace(body, start+`"o"`, start+`"other"`, 1)
	}
}

func TestAGraphIsReadWholeOrNotAtAll(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for name, c := range map[string]struct {
		misbehaving
		want string
	}{
		"sound":                     {misbehaving{subjects: "bnode"}, ""},
		"cut silently":              {misbehaving{limit: 100}, ""},
		"cut just before the count": {misbehaving{limit: 1000}, ""},
		"rows go while it is paged": {misbehaving{limit: 100, beforePage: func(rows []int) []int { return rows[3:] }}, ""},
		"many rows go":              {misbehaving{limit: 100, beforePage: func(rows []int) []int { return rows[min(30, len(rows)):] }}, "do not join up"},
		"in no order": {misbehaving{limit: 100, beforePage: func(rows []int) []int {
			random.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
			return rows
		}}, "do not join up"},
		"cut, with blank nodes":     {misbehaving{limit: 100, subjects: "bnode"}, "other labels"},
		"one row at a time":         {misbehaving{limit: 1}, "no further page"},
		"out of time":               {misbehaving{header: http.Header{"X-Sql-State": {"S1TAT"}}}, "broke the query off"},
		"broken off":                {misbehaving{spoil: func(body string) string { return body[:len(body)-3] }}, "cut off"},
		"an error at its end":       {misbehaving{spoil: func(body string) string { return body[:len(body)-3] + "## Query cancelled" }}, "no whole result"},
		"a login page":              {misbehaving{spoil: func(string) string { return "<html>hush-hush</html>" }}, "no whole result"},
		"a row is being written":    {misbehaving{subjects: "bnode", spoil: withoutObject("s500", 2)}, ""},
		"so is one on a later page": {misbehaving{limit: 100, spoil: withoutObject("s530", 2)}, ""},
		"a row stays half written":  {misbehaving{limit: 100, spoil: withoutObject("s530", 1000)}, "without its object"},
		"a quoted triple":           {misbehaving{subjects: "triple"}, "no RDF 1.1 statement"},
		"an empty object":           {misbehaving{spoil: func(string) string { return "{}" }}, "no rows"},
	} {
		got := subjects{}
		_, err := c.start(t).Read(t.Context(), "urn:g", got)
		if (err == nil) != (c.want == "") || err != nil && (!strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hush")) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
		for n := 100; n < 1000 && err == nil; n++ {
			if !got[fmt.Sprint("s", n)] {
				t.Fatalf("%s: statement %d is missing", name, n)
			}
		}
	}
}

func TestARowThatMovesBehindThePagesIsOwnedUpTo(t *testing.T) {
	pages := 0
	store := misbehaving{limit: 100, beforePage: func(rows []int) []int {
		pages++
		if pages == 3 {
			return slices.Concat(rows[999:], rows[:999])
		}
		return rows
	}}
	if mayLack, err := store.start(t).Read(t.Context(), "urn:g", subjects{}); !mayLack || err != nil {
		t.Errorf("got %t and %v", mayLack, err)
	}
}
