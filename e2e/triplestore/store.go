package triplestore

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/icholy/digest"

	"github.com/sdgate/sdgate/internal/rdf"
)

// Store is a running triple store.
type Store struct {
	UpdateURL, QueryURL string
	User, Password      string // for updates, by digest authentication
	SQLAddress          string // of Virtuoso

	online string // what its output says once it is up
}

// Keys returns those of a subscriber that writes to the store, for a mapping in YAML's flow style.
func (s *Store) Keys() string {
	keys := fmt.Sprintf("url: %q, format: sparql", s.UpdateURL)
	if s.User != "" {
		keys += fmt.Sprintf(", auth: {digest: {username: %s, password: %s}}", s.User, s.Password)
	}
	return keys
}

func (s *Store) post(ctx context.Context, address, mediaType, text string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	req.Header = http.Header{"Content-Type": {mediaType}, "Accept": {"application/sparql-results+json"}}
	resp, err := (&http.Client{Transport: &digest.Transport{Username: s.User, Password: s.Password}}).Do(req)
	if err != nil {
		return nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(resp.Body)
	if resp.StatusCode/100 != 2 {
		return nil, fmt.Errorf("%s from %s: %.500s", resp.Status, address, body)
	}
	return body, err
}

// Update runs one.
func (s *Store) Update(ctx context.Context, update string) error {
	_, err := s.post(ctx, s.UpdateURL, "application/sparql-update; charset=utf-8", update)
	return err
}

// Select runs a query, and returns each row's terms by variable.
func (s *Store) Select(ctx context.Context, query string) (rows []map[string]rdf.Term, err error) {
	body, err := s.post(ctx, s.QueryURL, "application/x-www-form-urlencoded", url.Values{"query": {query}}.Encode())
	if err != nil {
		return nil, err
	}
	var answer struct {
		Results struct {
			Bindings []map[string]struct {
				Type, Value, Datatype string
				Language              string `json:"xml:lang"`
			}
		}
	}
	err = json.Unmarshal(body, &answer)
	kinds := map[string]rdf.Kind{"uri": rdf.IRI, "bnode": rdf.Blank, "literal": rdf.Literal, "typed-literal": rdf.Literal}
	for _, binding := range answer.Results.Bindings {
		row := map[string]rdf.Term{}
		for name, t := range binding {
			row[name] = rdf.Term{Kind: kinds[t.Type], Value: t.Value, Datatype: t.Datatype, Language: t.Language}
		}
		rows = append(rows, row)
	}
	return rows, err
}

// Statements returns all of a graph.
func (s *Store) Statements(ctx context.Context, graph string) (statements []rdf.Statement, err error) {
	rows, err := s.Select(ctx, "SELECT ?s ?p ?o { GRAPH <"+graph+"> { ?s ?p ?o } }")
	for _, row := range rows {
		statements = append(statements, rdf.Statement{Subject: row["s"], Predicate: row["p"].Value, Object: row["o"]})
	}
	return statements, err
}
