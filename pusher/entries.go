package pusher

import (
	"sync"
	"weak"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/fragment"
)

// entry is a fragment in a subscriber's format. Pushers share it, so it is never changed.
type entry struct {
	*bridge.Fragment              // without its Body
	keys             []bridge.Key // of its identifiers
	encoded          body
	unfit            error // why the format cannot carry it
}

func encode(as format, f *bridge.Fragment) *entry {
	encoded, unfit := as.entry(f)
	f.Body = nil
	return &entry{f, fragment.KeysOf(f.Identifiers), encoded, unfit}
}

// sharedEntries has a fragment encoded once for all the subscribers that get it at about the same
// time. It keeps the last few, and only for as long as the memory is not wanted.
var sharedEntries = entryCache{entries: map[entryKey]weak.Pointer[entry]{}}

const maxSharedEntries = 8192

type entryCache struct {
	mu      sync.Mutex
	entries map[entryKey]weak.Pointer[entry]
}

type entryKey struct {
	format         Format
	graph, context string
	position       bridge.Position
}

// encode holds the lock meanwhile, since those who wait for it want the same entry.
func (c *entryCache) encode(cfg *Config, as format, f *bridge.Fragment) *entry {
	key := entryKey{cfg.Format, cfg.Graph, cfg.Context, f.Position}
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.entries[key].Value(); e != nil {
		return e
	}
	if len(c.entries) >= maxSharedEntries {
		clear(c.entries)
	}
	e := encode(as, f)
	c.entries[key] = weak.Make(e)
	return e
}
