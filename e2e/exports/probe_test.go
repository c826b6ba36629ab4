package exports

import (
	"strings"
	"testing"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestAProbePrintsAConfigurationThatWorks(t *testing.T) {
	t.Parallel()
	const table = "All meters;;\r\nSerial no;Owner;${env:HOME}\r\n007;Åse;x\r\n8;Per;y\r\n"
	for address, first := range map[string]string{
		"Meters.csv":                             `<http://example.org/meters/007> <http://example.org/ns#Owner> "Åse" .`,
		newSite(t, "meters?format=x", table).url: `<http://example.org/meters/007>`,
		newSite(t, "meters.ttl.gz", packed("<urn:a> a <urn:A> . <urn:b> a <urn:A> .")).url: "<urn:A>",
	} {
		g := rig.New(t, "")
		g.WriteFile("Meters.csv", table)
		probe := g.Command("check", "--probe", address)
		if probe.Wait() != 0 || !strings.Contains(probe.Output(), first) {
			t.Fatalf("%s gives:\n%s", address, probe.Output())
		}
		g.Configure(probe.Output())
		again := g.Command("check", "--probe")
		sdtest.Expect(t, "probing the configuration shows the same", again.Wait() == 0 && strings.Contains(again.Output(), first), true)
		g.Start()
		g.Await("both resources", func(s rig.Status) bool { return s.Healthy && s.Collection("meters").Resources == 2 })
	}
}
