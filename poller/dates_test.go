package poller_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestMissesNoChangeWithAnOddDate(t *testing.T) {
	skewed := func(by time.Duration) func(*rig) {
		return func(r *rig) {
			r.Skew(by)
			r.Put(a, "1")
			r.converge()
			r.Put(b, "1")
		}
	}
	together(t, map[string]func(*rig){
		"twice within one timestamp, behind a 304": func(r *rig) {
			r.Put(a, "1")
			r.Intercept(func(w http.ResponseWriter, req sdtest.Request) bool {
				switch {
				case req.Header.Get("If-None-Match") != "":
					w.WriteHeader(http.StatusNotModified)
				case req.Resource == a && r.Fetches(a) == 1:
					r.Serve(w, req)
					r.Put(a, "2")
				default:
					return false
				}
				return true
			})
			r.until("the second change", func() bool { return r.logged()[a] == "2" })
		},
		"late, within the overlap": func(r *rig) {
			r.PutAt(a, "1", past)
			r.settle()
			r.expectCursor(past)
			r.PutAt(b, "late", past.Add(-r.cfg.Overlap))
		},
		"after one dated 2099": func(r *rig) {
			r.PutAt(a, "1", past)
			r.PutAt(b, "1", time.Date(2099, 1, 1, 0, 0, 0, 0, time.UTC))
			r.settle()
			r.expectCursor(past)
			r.PutAt(b, "2", past.Add(time.Hour))
			r.PutAt(c, "1", past.Add(time.Hour))
		},
		"the clock is hours ahead":  skewed(5 * time.Hour),
		"the clock is hours behind": skewed(-5 * time.Hour),
		"the clock is set back, behind a 304": func(r *rig) {
			r.Put(a, "1")
			r.settle()
			// The window's content stays the same, and so does an ETag that is made from it.
			window := r.cursor().Add(-time.Hour).Format(time.RFC3339)
			r.Intercept(func(w http.ResponseWriter, req sdtest.Request) bool {
				same := req.Header.Get("If-None-Match") != "" && req.URL.Query().Get("since") > window
				if same {
					w.WriteHeader(http.StatusNotModified)
				}
				return same
			})
			r.Skew(-5 * time.Hour)
			r.Put(b, "1")
		},
		"entries are hours ahead of Date": func(r *rig) {
			r.PutAt(a, "1", r.Now().Add(5*time.Hour))
			r.converge()
			if r.cursor().After(r.Now()) {
				r.t.Errorf("the cursor is at %s, past the source's time", r.cursor())
			}
			r.Put(b, "1")
		},
		"the date cannot be read": func(r *rig) {
			r.PutAt(a, "1", past)
			r.settle()
			for _, stamp := range []string{"yesterday", "01/02/2019"} {
				r.Put(b, stamp)
				r.answer(answers{"/fragments": feed(entry(b, stamp, "/fragment?resource="+b))})
				r.converge()
			}
			r.expectCursor(past)
		},
	}, func(t *testing.T, change func(*rig)) {
		r := newRig(t, sdtest.SourceOptions{ETag: true, Since: sdtest.Exclusive})
		change(r)
		r.expectQuiet()
	})
}
