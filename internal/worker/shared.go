package worker

import "sync"

// Shared is a value, such as a status, that one goroutine changes while others read it.
type Shared[T any] struct {
	mu    sync.Mutex
	value T
}

// Get returns a copy of the value.
func (s *Shared[T]) Get() T {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.value
}

// Update changes the value. Earlier copies share its slices and maps, so replace those whole.
func (s *Shared[T]) Update(change func(*T)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.value)
}
