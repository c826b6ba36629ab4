//go:build linux

package fault

import (
	"fmt"
	"os"
	"testing"

	"github.com/sdgate/sdgate/e2e/rig"
)

// scratch holds the built nats-server.
var scratch string

func TestMain(m *testing.M) {
	var err error
	scratch, err = os.MkdirTemp("", "sdgate-fault-")
	if err != nil {
		panic(fmt.Errorf("prepare the tests: %w", err))
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	rig.MainParallel(m, 7)
}
