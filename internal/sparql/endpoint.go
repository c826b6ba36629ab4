package sparql

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/sdgate/sdgate/internal/httpclient"
	"github.com/sdgate/sdgate/internal/iri"
	"github.com/sdgate/sdgate/internal/rdf"
)

// Endpoint is where a store takes queries.
type Endpoint struct {
	Client   *httpclient.Client
	Timeout  time.Duration         // for which it may be silent
	Progress func(read, total int) // in statements; total is zero if it is unknown
}

// row is one of a result in JSON.
type row struct {
	S, P, O, Text, Count *value
}

type value struct {
	Type, Value, Datatype string
	Language              string `json:"xml:lang"`
}

var kinds = map[string]rdf.Kind{"uri": rdf.IRI, "bnode": rdf.Blank, "literal": rdf.Literal, "typed-literal": rdf.Literal}

var errNoObject = errors.New("the store keeps giving a statement without its object; try again when it is not being written to")

func (r row) statement() (rdf.Statement, error) {
	if r.O == nil {
		return rdf.Statement{}, errNoObject
	} else if r.S == nil || r.P == nil || kinds[r.S.Type] == 0 || kinds[r.O.Type] == 0 {
		return rdf.Statement{}, errors.New("a row of its result is no RDF 1.1 statement")
	}
	object := rdf.Term{Kind: kinds[r.O.Type], Value: r.O.Value, Datatype: r.O.Datatype, Language: r.O.Language}
	switch object.Datatype {
	case rdf.XSD + "string", rdf.Namespace + "langString":
		object.Datatype = ""
	case rdf.XSD + "double", rdf.XSD + "float":
		if r.Text != nil && r.Text.Value != "" {
			object.Value = r.Text.Value
		}
	}
	return rdf.Statement{Subject: rdf.Term{Kind: kinds[r.S.Type], Value: r.S.Value}, Predicate: r.P.Value, Object: object}, nil
}

// query passes on each row as it comes, and reports whether the store says that it left some out.
func (e *Endpoint) query(ctx context.Context, query string, take func(row) error) (capped bool, err error) {
	ctx, silence, cancel := httpclient.WithTimeout(ctx, e.Timeout, fmt.Errorf("it was silent for %s (timeout)", e.Timeout))
	defer cancel()
	defer func() {
		if err != nil && !errors.Is(err, errNoObject) {
			err = fmt.Errorf("query %s: %s", iri.Public(e.Client.URL), e.Client.Redact(httpclient.Cause(httpclient.WithCause(ctx, err)).Error()))
		}
	}()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, e.Client.URL, strings.NewReader(url.Values{"query": {query}}.Encode()))
	if err != nil {
		return false, err
	}
	req.Header = http.Header{"Content-Type": {"application/x-www-form-urlencoded"}, "Accept": {"application/sparql-results+json"}}
	resp, err := e.Client.Do(req)
	if err != nil {
		return false, err
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusOK {
		said, _ := io.ReadAll(io.LimitReader(resp.Body, 64<<10)) // the status says enough without it
		return false, fmt.Errorf("%s: %.300q; check queryUrl and auth", resp.Status, strings.Join(strings.Fields(e.Client.Redact(string(said))), " "))
	}
	// At its time limit, Virtuoso answers with what it has, counts included.
	if state := resp.Header.Get("X-SQL-State"); state != "" {
		return false, fmt.Errorf("the store broke the query off (%.20q), so its result is not whole; raise its time limit", state)
	}
	return resp.Header.Get("X-SPARQL-MaxRows") != "", readRows(json.NewDecoder(resp.Body), func(r row) error {
		silence.Stop()
		defer silence.Restart()
		return take(r)
	})
}

// readRows fails unless the result is whole.
func readRows(d *json.Decoder, take func(row) error) error {
	found := false
	var failed error
	err := eachMember(d, "results", func() error {
		return eachMember(d, "bindings", func() error {
			found = true
			return within(d, '[', func() error {
				var r row
				if err := d.Decode(&r); err != nil {
					return err
				}
				failed = take(r)
				return failed
			})
		})
	})
	switch {
	case failed != nil:
		return failed
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("its result is cut off")
	case err != nil:
		return fmt.Errorf("its answer is no whole result in JSON: %w", err)
	case !found:
		return errors.New("its answer has no rows, not even an empty list of them")
	}
	return nil
}

// eachMember reads an object, and has read take the value of one name.
func eachMember(d *json.Decoder, name string, read func() error) error {
	return within(d, '{', func() error {
		if key, err := d.Token(); err != nil {
			return err
		} else if key == name {
			return read()
		}
		return d.Decode(&json.RawMessage{})
	})
}

func within(d *json.Decoder, open json.Delim, readOne func() error) error {
	first, err := d.Token()
	if err == nil && first != open {
		return fmt.Errorf("%s is missing", open)
	}
	for err == nil && d.More() {
		err = readOne()
	}
	if err == nil {
		_, err = d.Token()
	}
	return err
}
