package poller

import (
	"maps"
	"slices"

	"github.com/sdgate/sdgate/bridge"
)

// keySet is a set that takes no memory of its own for one key. A catch-up has one for each resource.
type keySet struct {
	first bridge.Key // zero if it is empty
	rest  map[bridge.Key]bool
}

func (s *keySet) has(key bridge.Key) bool { return s.first == key || s.rest[key] }

func (s *keySet) add(key bridge.Key) {
	switch {
	case s.size() == 0 || s.first == key:
		s.first = key
	case s.rest == nil:
		s.rest = map[bridge.Key]bool{key: true}
	default:
		s.rest[key] = true
	}
}

func (s *keySet) size() int {
	if s.first == (bridge.Key{}) {
		return 0
	}
	return 1 + len(s.rest)
}

func (s *keySet) all() []bridge.Key {
	if s.size() == 0 {
		return nil
	}
	return slices.AppendSeq([]bridge.Key{s.first}, maps.Keys(s.rest))
}
