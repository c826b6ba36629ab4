// Package e2e tests the built binary.
package e2e

import (
	"flag"
	"testing"

	"github.com/sdgate/sdgate/e2e/rig"
)

func TestMain(m *testing.M) {
	// These tests mostly wait, so more may run at once than there are cores. A flag still wins.
	if err := flag.Set("test.parallel", "8"); err != nil {
		panic(err)
	}
	rig.Main(m)
}
