package pusher

import (
	"context"

	"github.com/sdgate/sdgate/bridge"
)

// While a restored log holds its states back, the checkpoint waits before them. What has been logged
// since is sent meanwhile, and Ahead says how far that has come.

// noteRestore takes in the log's last restore, and its release.
func (c *checkpoint) noteRestore(ctx context.Context, log *bridge.Log) error {
	if at := c.restore.At.Logged; at.After(c.Restored) {
		c.Restored, c.Ahead, c.Trail = at, bridge.Position{}, nil
		if c.Owner != "" || c.mayPredateRestore() {
			c.WentBack = c.restore.Taken
		}
	}
	if c.Ahead.Log != log.ID() || log.Verify(ctx, c.Ahead) != nil {
		c.Ahead = bridge.Position{} // it only spares sending something twice
	}
	if c.restore.Held || c.Ahead.Sequence == 0 {
		return nil
	}
	waiting, err := log.Backlog(ctx, c.Position)
	if err != nil {
		return err
	}
	if waiting.Count == 0 || waiting.Oldest.After(c.Restored) {
		c.Position = further(c.Position, c.Ahead)
	}
	c.Ahead = bridge.Position{}
	return nil
}

// mayPredateRestore reports whether a subscriber with no checkpoint may have had one that was too new for the backup.
func (c *checkpoint) mayPredateRestore() bool {
	return c.restore.Held || c.restore.Released.After(c.made)
}

// reached returns where reading goes on.
func (c *checkpoint) reached() bridge.Position {
	if c.restore.Held {
		return further(c.Position, further(c.Ahead, c.restore.At))
	}
	return c.Position
}

func (c *checkpoint) reach(p bridge.Position) {
	if c.restore.Held {
		c.Ahead = p
	} else {
		c.Position = p
	}
}

func (c *checkpoint) holdsBack(p bridge.Position) bool {
	return c.restore.Held && p.Sequence < c.restore.At.Sequence
}

func further(a, b bridge.Position) bridge.Position {
	if b.Sequence > a.Sequence {
		return b
	}
	return a
}
