// Package orders holds what an operator has asked of a worker until it has been done.
package orders

import (
	"context"
	"sync"
)

// Queue takes orders from any goroutine, for one to obey. The zero Queue is empty.
type Queue[Order any] struct {
	mu      sync.Mutex
	waiting []Order
}

// Add puts an order last.
func (q *Queue[Order]) Add(o Order) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = append(q.waiting, o)
}

// Obey carries out the orders in turn. One that fails stays first, to be tried again.
func (q *Queue[Order]) Obey(ctx context.Context, obey func(context.Context, Order) error) error {
	q.mu.Lock()
	orders := q.waiting
	q.mu.Unlock()
	for _, o := range orders {
		if err := obey(ctx, o); err != nil {
			return err
		}
		q.mu.Lock()
		q.waiting = q.waiting[1:]
		q.mu.Unlock()
	}
	return nil
}
