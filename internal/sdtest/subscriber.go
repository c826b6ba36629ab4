package sdtest

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// Batch is one push.
type Batch struct {
	Request *http.Request // its context ends when the sender leaves
	Body    []byte
	Prefix  string // ServerSrcLocatorPrefix
	Entries []Entry

	Arrived time.Time
	Status  int // of the answer; zero while the hook decides
}

// Entry is one pushed fragment.
type Entry struct {
	ID          string
	Resource    string   // the first identifier
	Identifiers []string // TopicSI, TopicSL and TopicII
	Former      []string // those of them that are marked so
	MediaType   string
	Content     []byte // XML as it was written; text and Base64 decoded

	// Value and Deleted are judged from Content. See Value.
	Value   string
	Deleted bool
}

// Response is a subscriber's answer. The zero value is 200.
type Response struct {
	Status int
	Header http.Header
	Body   string // text/plain, unless Header says otherwise
}

// Subscriber is a push receiver. A push that it cannot read fails the test. It is safe
// for concurrent use.
type Subscriber struct {
	URL string

	t        testing.TB
	mu       sync.Mutex
	respond  func(Batch) Response
	requests int
	batches  []Batch
	entries  []Entry
	state    map[string]string
}

// NewSubscriber starts a subscriber that accepts everything, and stops with the test.
func NewSubscriber(t testing.TB) *Subscriber {
	s := &Subscriber{t: t, state: map[string]string{}}
	server := httptest.NewServer(http.HandlerFunc(s.handle))
	s.URL = server.URL + "/push"
	t.Cleanup(func() { stop(server) })
	return s
}

// Respond has a hook answer each batch. Its entries are applied only on a 2xx, once the
// hook has returned. The hook may block, and may call the subscriber's methods. Nil removes it.
func (s *Subscriber) Respond(hook func(Batch) Response) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.respond = hook
}

// Requests counts the requests that have arrived, answered or not.
func (s *Subscriber) Requests() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests
}

// Batches returns the batches that have been answered, refused ones too, in that order.
func (s *Subscriber) Batches() []Batch {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clip(s.batches)
}

// Entries returns the entries that have been applied, in that order.
func (s *Subscriber) Entries() []Entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clip(s.entries)
}

// State returns the value of every resource that is not deleted, as Source.State does.
func (s *Subscriber) State() map[string]string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.state)
}

func (s *Subscriber) handle(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.requests++
	hook := s.respond
	s.mu.Unlock()

	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler) // the sender died, which a test may well intend
	}
	batch, err := ParseBatch(body)
	if err != nil || r.Method != http.MethodPost {
		s.t.Errorf("the subscriber cannot read a %s: %v\n%.2000s", r.Method, err, body)
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	batch.Request, batch.Arrived = r, time.Now()
	var response Response
	if hook != nil {
		response = hook(batch)
	}
	batch.Status = cmp.Or(response.Status, http.StatusOK)
	s.record(batch)

	w.Header().Set("Content-Type", "text/plain")
	maps.Copy(w.Header(), response.Header)
	w.WriteHeader(batch.Status)
	_, _ = io.WriteString(w, response.Body) // the sender may have left
}

func (s *Subscriber) record(batch Batch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.batches = append(s.batches, batch)
	if batch.Status/100 != 2 {
		return
	}
	s.entries = append(s.entries, batch.Entries...)
	for _, e := range batch.Entries {
		for _, id := range e.Identifiers {
			delete(s.state, id)
		}
		if !e.Deleted {
			s.state[e.Resource] = e.Value
		}
	}
}

// Padding is a large value that a subscriber reads quickly. Under the race detector, encoding/xml
// takes a second for each megabyte.
var Padding = strings.Repeat("x", 200_000)

var paddingBytes = []byte(Padding)

const paddingMark = "(the padding of sdtest)"

// ParseBatch reads a pushed feed.
func ParseBatch(body []byte) (Batch, error) {
	var feed struct {
		XMLName xml.Name      `xml:"http://www.w3.org/2005/Atom feed"`
		Prefix  string        `xml:"http://www.egovpt.org/sdshare ServerSrcLocatorPrefix"`
		Entries []pushedEntry `xml:"entry"`
	}
	if err := xml.Unmarshal(bytes.ReplaceAll(body, paddingBytes, []byte(paddingMark)), &feed); err != nil {
		return Batch{}, err
	}
	batch := Batch{Body: body, Prefix: feed.Prefix}
	for _, pushed := range feed.Entries {
		e, err := pushed.read()
		if err != nil {
			return Batch{}, fmt.Errorf("entry %q: %w", pushed.ID, err)
		}
		e.Value, e.Content = strings.ReplaceAll(e.Value, paddingMark, Padding), bytes.ReplaceAll(e.Content, []byte(paddingMark), paddingBytes)
		batch.Entries = append(batch.Entries, e)
	}
	return batch, nil
}

type pushedEntry struct {
	ID      string `xml:"id"`
	Content *struct {
		Type string `xml:"type,attr"`
		Text string `xml:",chardata"`
		XML  []byte `xml:",innerxml"`
	} `xml:"content"`
	Others []struct {
		XMLName xml.Name
		Text    string `xml:",chardata"`
		Former  bool   `xml:"urn:sdgate:extension former,attr"`
	} `xml:",any"`
}

func (p pushedEntry) read() (e Entry, err error) {
	for _, other := range p.Others {
		if other.XMLName.Space == "http://www.egovpt.org/sdshare" && slices.Contains([]string{"TopicSI", "TopicSL", "TopicII"}, other.XMLName.Local) {
			e.Identifiers = append(e.Identifiers, other.Text)
			if other.Former {
				e.Former = append(e.Former, other.Text)
			}
		}
	}
	if p.ID == "" || p.Content == nil || len(e.Identifiers) == 0 {
		return e, errors.New("it lacks an id, content or an identifier")
	}
	e.ID, e.Resource, e.MediaType = p.ID, e.Identifiers[0], p.Content.Type
	switch {
	case isXML(e.MediaType):
		e.Content = p.Content.XML
	case strings.HasPrefix(e.MediaType, "text/"):
		e.Content = []byte(p.Content.Text)
	default:
		e.Content, err = base64.StdEncoding.DecodeString(p.Content.Text)
	}
	e.Value, e.Deleted = Value(e.MediaType, e.Content)
	return e, err
}
