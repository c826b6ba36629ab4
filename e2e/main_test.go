// Package e2e tests the built binary.
package e2e

import (
	"testing"

	"github.com/sdgate/sdgate/e2e/rig"
)

func TestMain(m *testing.M) { rig.MainParallel(m, 8) }
