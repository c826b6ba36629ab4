package pusher

import (
	"cmp"
	"context"
	"errors"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/httpclient"
)

// gate keeps a log's fragments back while it is not of the edition that is wanted.
type gate struct {
	wanted func() string // or nil
	log    *bridge.Log

	edition bridge.Edition // at the last check
	closed  bool
}

// check reports whether what was read since the last check may still be sent.
func (g *gate) check(ctx context.Context) (valid bool, err error) {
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

// checkEdition forgets what has been read, unless it may still be sent.
func (s *session) checkEdition(ctx context.Context) (valid bool, err error) {
	valid, err = s.gate.check(ctx)
	if !valid {
		s.batcher.reread()
	}
	if s.gate.closed {
		s.monitor.recovered() // what failed is not to be sent any more
	}
	return valid && err == nil, err
}

// sendWithinEdition checks once more after any wait for a token, or for the turn of a second request.
func (s *session) sendWithinEdition(ctx context.Context, entries []*entry) (o outcome, valid bool, err error) {
	valid = true
	var failed error
	o, err = s.sender.send(httpclient.WithCheck(ctx, func() error {
		if valid {
			valid, failed = s.checkEdition(ctx)
		}
		if !valid {
			return errors.New("the log's edition has changed")
		}
		return nil
	}), entries)
	return o, valid, cmp.Or(err, failed)
}
