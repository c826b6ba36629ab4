package pusher

import (
	"context"

	"github.com/sdgate/sdgate/bridge"
)

// gate keeps a log's fragments back while it is not of the edition that is wanted.
type gate struct {
	wanted func() string // or nil
	log    *bridge.Log

	edition bridge.Edition // at the last look
	closed  bool
}

// look reports whether what was read since the last look may still be sent.
func (g *gate) look(ctx context.Context) (valid bool, err error) {
	wanted, before := "", g.edition
	if g.wanted != nil {
		wanted = g.wanted()
	}
	g.edition = bridge.Edition{}
	if wanted != "" {
		g.edition, err = g.log.Edition(ctx)
	}
	g.closed = g.edition.Name != wanted
	return !g.closed && g.edition == before, err
}
