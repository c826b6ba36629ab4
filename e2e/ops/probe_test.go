package ops

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestProbeReportsWhatASourceOffers(t *testing.T) {
	t.Parallel()
	w, bare := newWorld(t), sdtest.NewSource(t, sdtest.SourceOptions{Since: sdtest.Ignored})
	bare.Put(sdtest.Resource(0), "first")
	probe := func(source *sdtest.Source, code int) string {
		return wantExit(t, rig.New(t, "", "SDGATE_SOURCES=things="+source.URL).Command("check", "--probe"), code)
	}
	wantText(t, probe(w.source, 0), "SDShare 1.0", sdtest.RDFXML+", dated", "is valid", "honoured")
	wantText(t, probe(bare, 0), "none, so", "ignored")

	bare.Intercept(func(rw http.ResponseWriter, r sdtest.Request) bool {
		if r.Kind == sdtest.FragmentsFeed {
			_, _ = fmt.Fprint(rw, `<feed xmlns="http://www.w3.org/2005/Atom"><entry><resource xmlns="http://www.sdshare.org/2012/core/">urn:a</resource></entry></feed>`)
		}
		return r.Kind == sdtest.FragmentsFeed
	})
	wantText(t, probe(bare, 0), "could not be had")
	bare.Intercept(func(rw http.ResponseWriter, _ sdtest.Request) bool {
		rw.WriteHeader(http.StatusUnauthorized)
		return true
	})
	wantText(t, probe(bare, 1), "401", "1 source cannot be polled")
}

func TestProbeOfAURLPrintsAConfigurationThatCheckAccepts(t *testing.T) {
	t.Parallel()
	source, elsewhere := newWorld(t).source, newWorld(t).source
	titles := []string{"Kunder &amp; ordrer", "kunder: ordrer", "null", "true", "007", "1e3", "日本", ""}
	source.Intercept(func(rw http.ResponseWriter, r sdtest.Request) bool {
		if r.Kind != sdtest.OverviewFeed {
			return false
		}
		const entry = `<entry><title>%s</title><link rel="http://www.sdshare.org/2012/core/collectionfeed" type="application/atom+xml" href="%s"/></entry>`
		feed := fmt.Sprintf(entry, "elsewhere", elsewhere.URL)
		for _, title := range titles {
			feed += fmt.Sprintf(entry, title, "/collection?x=${env:UNSET}")
		}
		_, _ = fmt.Fprint(rw, `<feed xmlns="http://www.w3.org/2005/Atom">`+feed+`</feed>`)
		return true
	})
	address := strings.Replace(source.Address(sdtest.OverviewFeed), "://", "://reader:open-sesame@", 1)
	config := wantExit(t, rig.New(t, "").Command("check", "--probe", address), 0)
	if strings.Contains(config, "open-sesame") || strings.Count(config, "password:") != len(titles) {
		t.Errorf("the password must be a reference, and go to its own origin alone:\n%s", config)
	}
	wantText(t, wantExit(t, rig.New(t, config, "SOURCE_PASSWORD=open-sesame").Command("check", "--probe"), 0), "ok: 9 collections", "kunder-ordrer-2")
}
