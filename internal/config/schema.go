package config

import (
	"encoding/base64"
	"fmt"
	"maps"
	"mime"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/sdgate/sdgate/internal/iri"
	"github.com/sdgate/sdgate/internal/rdf"
)

// This file and client.go are the schema: every key, with its default and its bounds.

func (d *decoder) collection(n *node) (c Collection) {
	d.block(keys{
		"poll":    func(n *node) { c.Poll = d.poll(n) },
		"receive": func(n *node) { c.Receive = d.access(n) },
		"serve":   func(n *node) { c.Serve = d.access(n) },
	})(n)
	for _, f := range n.Fields {
		if key, ok := among([]string{"receive", "serve"}, f.Key); ok && f.Value.isNull() {
			d.fail(f.Line, key+" "+needsAccess)
		}
	}
	switch {
	case len(d.problems) > 0:
	case c.Poll == nil && c.Receive == nil:
		d.fail(n.Line, "needs poll, with the url of a source, or receive")
	case c.Poll != nil && c.Receive != nil:
		d.fail(n.Line, "has both poll and receive, but a collection has one origin; make two collections")
	}
	return c
}

func (d *decoder) poll(n *node) *Poll {
	p := &Poll{}
	d.client(n, &p.Settings, keys{
		"collection":  d.text(&p.Collection),
		"types":       d.list(d.mediaType(&p.Types)),
		"allowHosts":  d.list(d.host(&p.AllowHosts)),
		"interval":    d.duration(&p.Interval, 10*time.Second, 10*time.Millisecond),
		"concurrency": d.number(&p.Concurrency, 16, 1000),
		"overlap":     d.duration(&p.Overlap, 5*time.Minute, 0),
		"snapshot":    d.choice(&p.Snapshot, "first", "never"),
		"resync":      d.duration(&p.Resync, 0, 0),
		"notFound":    d.choice(&p.NotFound, "retry", "delete"),
	})
	return p
}

const needsAccess = "needs a token, or anonymous: true to be open to anyone"

func (d *decoder) access(n *node) *Access {
	a, before := &Access{}, len(d.problems)
	d.block(keys{"token": d.credential(&a.Token), "anonymous": d.flag(&a.Anonymous)})(n)
	switch {
	case len(d.problems) > before:
	case a.Token == "" && !a.Anonymous:
		d.fail(n.Line, needsAccess)
	case a.Token != "" && a.Anonymous:
		d.fail(n.Line, "has both a token and anonymous: true; remove one")
	}
	return a
}

// subscriber reads a subscriber. declared tells whether a collection exists; nil allows any.
func (d *decoder) subscriber(n *node, declared map[string]bool) (s Subscriber) {
	d.client(n, &s.Settings, keys{
		"collections": d.list(d.reference(&s.Collections, declared)),
		"format":      d.choice(&s.Format, "atom", "resource", "sparql"),
		"graph":       d.graph(&s.Graph),
		"gzip":        d.flag(&s.Gzip),
		"signingKeys": d.list(d.signingKey(&s.SigningKeys)),
		"start":       d.choice(&s.Start, "beginning", "now"),
		"batch": d.block(keys{
			"entries": d.number(&s.Batch.Entries, 100, 100_000),
			"bytes":   d.number(&s.Batch.Bytes, 1_000_000, 1<<30),
			"wait":    d.duration(&s.Batch.Wait, 0, 0),
		}),
		"onReject": d.choice(&s.OnReject, "park", "block"),
		"paused":   d.flag(&s.Paused),
	})
	if len(d.problems) == 0 && len(s.Collections) == 0 {
		d.fail(n.Line, `collections is required; for all of them, write collections: ["*"]`)
	}
	if len(d.problems) == 0 && s.Graph != "" && s.Format == "atom" {
		d.fail(n.Line, "graph is only for format: sparql or resource")
	}
	return s
}

func (d *decoder) graph(to *string) reader {
	return d.scalar(func(value string) string {
		if *to = strings.TrimSpace(value); !iri.IsAbsolute(*to) || !rdf.IsPlainIRI(*to) {
			return "must be an absolute IRI, without spaces or angle brackets"
		}
		return ""
	})
}

// signingKey takes one key or, as a secret's file may hold, several.
func (d *decoder) signingKey(to *[]string) reader {
	return d.scalar(func(value string) string {
		given := strings.Fields(value)
		*to = append(*to, given...)
		isWeak := func(key string) bool {
			secret, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(key, "whsec_"))
			return err != nil || len(secret) < 24
		}
		if len(given) == 0 || slices.ContainsFunc(given, isWeak) {
			return `must be whsec_ and at least 24 bytes in Base64; make one with: echo "whsec_$(openssl rand -base64 32)"`
		}
		return ""
	})
}

func (d *decoder) reference(to *[]string, declared map[string]bool) reader {
	return d.scalar(func(name string) string {
		if *to = append(*to, name); name != everyCollection && declared != nil && !declared[name] {
			return fmt.Sprintf("there is no collection %q; %s", name, suggest(name, slices.Sorted(maps.Keys(declared))))
		}
		return ""
	})
}

func (d *decoder) mediaType(to *[]string) reader {
	return d.scalar(func(value string) string {
		*to = append(*to, value)
		if name, _, err := mime.ParseMediaType(value); err != nil || !strings.Contains(name, "/") {
			return "must be media types, such as application/rdf+xml"
		}
		return ""
	})
}

func (d *decoder) host(to *[]string) reader {
	return d.scalar(func(value string) string {
		value = strings.Trim(value, "[]")
		if *to = append(*to, value); value == "" || strings.ContainsAny(value, ":/*@ ") && net.ParseIP(value) == nil {
			return "must be whole host names, with no scheme, port or path"
		}
		return ""
	})
}
