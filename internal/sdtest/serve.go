package sdtest

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const (
	coreNamespace = "http://www.sdshare.org/2012/core/"
	atomType      = "application/atom+xml"
)

func (s *Source) handle(w http.ResponseWriter, hr *http.Request) {
	query := hr.URL.Query()
	page, _ := strconv.Atoi(query.Get("page")) // no number is the first page
	r := Request{hr, Kind(hr.URL.Path), query.Get("resource"), max(page, 1)}

	s.mu.Lock()
	s.requests[r.Kind]++
	if r.Kind == FragmentData {
		s.fetches[r.Resource]++
	}
	hook := s.intercept
	s.mu.Unlock()

	time.Sleep(s.opts.Delay)
	w.Header().Set("Date", s.Now().Format(http.TimeFormat))
	if hook == nil || !hook(w, r) {
		s.Serve(w, r)
	}
}

// Serve gives the source's own answer, for a hook that wants to alter or delay it.
func (s *Source) Serve(w http.ResponseWriter, r Request) {
	status, body := s.answer(w.Header(), r)
	if s.opts.Gzip && status == http.StatusOK && strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		w.Header().Set("Content-Encoding", "gzip")
		body = Gzip(body)
	}
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_, _ = w.Write(body) // the client may have left
}

// Gzip compresses a body.
func Gzip(body []byte) []byte {
	var packed bytes.Buffer
	z, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed) // the level is valid, and a Buffer does not fail
	_, _ = z.Write(body)
	_ = z.Close()
	return packed.Bytes()
}

func (s *Source) answer(header http.Header, r Request) (status int, body []byte) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	header.Set("Content-Type", atomType)
	f := newFeed(r.Kind, s.now())
	switch r.Kind {
	case OverviewFeed:
		f.entry("collection", s.now(), link("collectionfeed", atomType, string(CollectionFeed)))
	case CollectionFeed:
		f.entry("snapshots", s.now(), link("snapshotsfeed", atomType, string(SnapshotsFeed)))
		f.entry("fragments", s.now(), link("fragmentsfeed", atomType, string(FragmentsFeed)))
	case SnapshotsFeed:
		if s.opts.Snapshot {
			f.entry("snapshot", s.now(), link("snapshot", RDFXML, string(SnapshotData)))
		}
	case FragmentsFeed:
		if status := s.listChanges(f, header, r); status != http.StatusOK {
			return status, nil
		}
	case SnapshotData:
		header.Set("Content-Type", RDFXML)
		return http.StatusOK, s.snapshot()
	case FragmentData:
		if resource, ok := s.resources[r.Resource]; ok {
			header.Set("Content-Type", resource.mediaType)
			return http.StatusOK, resource.bytes(r.Resource)
		}
		fallthrough
	default:
		return http.StatusNotFound, nil
	}
	return http.StatusOK, append(f.Bytes(), "</feed>\n"...)
}

func (s *Source) listChanges(f *feed, header http.Header, r Request) (status int) {
	if s.opts.ETag {
		etag := fmt.Sprintf(`"%d"`, s.version)
		header.Set("ETag", etag)
		if r.Header.Get("If-None-Match") == etag {
			return http.StatusNotModified
		}
	}
	changes, query := s.changes, r.URL.Query()
	if query.Has("since") && s.opts.Since != Ignored {
		since, err := time.Parse(time.RFC3339, query.Get("since"))
		if err != nil {
			return http.StatusBadRequest
		}
		if s.opts.Since == Inclusive {
			since = since.Add(-1)
		}
		changes = changes[s.firstAfter(since):]
	}

	from, to := 0, len(changes)
	if size := s.opts.PageSize; size > 0 {
		from, to = (r.Page-1)*size, min(r.Page*size, to)
	}
	if to < len(changes) {
		if s.opts.Next == DropsSince {
			query.Del("since")
		}
		if s.opts.Next != Loops {
			query.Set("page", strconv.Itoa(r.Page+1))
		}
		fmt.Fprintf(&f.Buffer, `<link rel="next" href="%s?%s"/>`, FragmentsFeed, escape(query.Encode()))
	}
	for i := from; i < to; i++ {
		c := changes[i]
		if s.opts.NewestFirst {
			c = changes[len(changes)-1-i]
		}
		f.entry(c.resource, c.updated, c.identity()+
			link("fragment", s.resources[c.resource].mediaType, string(FragmentData)+"?resource="+url.QueryEscape(c.resource)))
	}
	return http.StatusOK
}

func (c change) identity() (elements string) {
	for _, id := range c.topic {
		elements += `<TopicSI xmlns="http://www.egovpt.org/sdshare">` + escape(id) + "</TopicSI>"
	}
	return cmp.Or(elements, "<sdshare:resource>"+escape(c.resource)+"</sdshare:resource>")
}

// snapshot holds the resources that were given to Put.
func (s *Source) snapshot() []byte {
	out := []byte(openRDF)
	for resource, r := range s.resources {
		if r.body == nil {
			out = append(append(out, description(resource, r.value)...), '\n')
		}
	}
	return append(out, closeRDF...)
}

type feed struct{ bytes.Buffer }

func newFeed(kind Kind, now time.Time) *feed {
	f := &feed{}
	fmt.Fprintf(&f.Buffer, `<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom" xmlns:sdshare="%s">
<id>urn:sdtest:%s</id><title>%[2]s</title><updated>%s</updated><author><name>sdtest</name></author>
`, coreNamespace, kind[1:], now.Format(time.RFC3339))
	return f
}

func (f *feed) entry(title string, updated time.Time, rest string) {
	fmt.Fprintf(&f.Buffer, "<entry><id>urn:sdtest:%s:%d</id><title>%s</title><updated>%s</updated>%s</entry>\n",
		url.QueryEscape(title), updated.Unix(), escape(title), updated.Format(time.RFC3339), rest)
}

// link returns a link with an SDShare relation, and its repeat as an alternate.
func link(rel, mediaType, href string) string {
	return fmt.Sprintf(`<link rel="%s" type="%s" href="%s"/><link rel="alternate" type="%[2]s" href="%[3]s"/>`,
		coreNamespace+rel, escape(mediaType), escape(href))
}
