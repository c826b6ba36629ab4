package feeds

import (
	"net/url"
	"testing"
	"time"

	"github.com/sdgate/sdgate/internal/sdshare"
	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestAClientThatKeepsOnlyLaterDatesMissesNothing(t *testing.T) {
	t.Parallel()
	for name, dateFrom := range map[string]func(*site) time.Time{
		"the newest entry": func(s *site) time.Time { return s.feed(s.url + "fragments").Entries[0].Updated },
		"the feed":         func(s *site) time.Time { return s.feed(s.url + "fragments").Updated },
		"the collection":   func(s *site) time.Time { s.feed(s.url + "fragments"); return s.feed(s.url).Updated },
		"the snapshot":     func(s *site) time.Time { return s.feed(s.url + "snapshots").Entries[0].Updated },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := serve(t)
			s.fill(0, 1, "v")
			last := dateFrom(s)
			s.fill(1, 2, "v") // by the same writer, which a seal does not disturb
			var later []string
			for _, e := range s.feed(s.url + "fragments?since=" + url.QueryEscape(last.Format(time.RFC3339))).Entries {
				if e.Updated.After(last) {
					later = append(later, e.Resource)
				}
			}
			sdtest.Expect(t, "the later entries", later, []string{sdtest.Resource(1)})
		})
	}
}

func TestASecondThatCannotBeSealedIsNotListed(t *testing.T) {
	t.Parallel()
	s := serve(t)
	s.fill(0, 1, "v")
	s.feed(s.url + "fragments")
	sdtest.Eventually(t, "the next second", func() bool { return time.Now().Truncate(time.Second).After(s.writer.End().Logged) })
	s.fill(1, 2, "v")
	stream, err := s.conn.JetStream().Stream(t.Context(), "sdgate-log-things")
	s.must(err)
	cfg := stream.CachedInfo().Config
	cfg.MaxMsgSize = 1
	_, err = s.conn.JetStream().UpdateStream(t.Context(), cfg)
	s.must(err)
	sdtest.Expect(t, "the entries", len(s.feed(s.url+"fragments").Entries), 1)
}

func TestAWalkOfABusyLogEnds(t *testing.T) {
	t.Parallel()
	s, logged := serve(t), 0
	appendTwoPages := func() {
		for range 2 {
			f := s.fragment(sdtest.Resource(logged), sdshare.NTriplesType, "")
			f.Prefix, logged = sdtest.Resource(logged), logged+1 // a page has one prefix
			s.append(f)
		}
	}
	for pages, next := 0, s.url+"fragments"; next != ""; pages++ {
		if pages > 30 {
			t.Fatal("the walk does not end")
		}
		appendTwoPages()
		next = s.feed(next).link("next")
	}
}
