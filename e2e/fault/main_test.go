//go:build linux

package fault

import (
	"flag"
	"fmt"
	"os"
	"testing"

	"github.com/sdgate/sdgate/e2e/rig"
)

// scratch holds the built nats-server.
var scratch string

func TestMain(m *testing.M) {
	// These tests mostly wait, so more of them than cores may run at once.
	err := flag.Set("test.parallel", "5")
	if err == nil {
		scratch, err = os.MkdirTemp("", "sdgate-fault-")
	}
	if err != nil {
		panic(fmt.Errorf("prepare the tests: %w", err))
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	rig.Main(m)
}
