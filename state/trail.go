package state

import (
	"slices"
	"time"
)

// Trail is where a checkpoint has been: a few pairs of a time, in Unix milliseconds, and a sequence.
// The further back they lie, the further apart they are.
type Trail [][2]uint64

// With adds where the checkpoint was after one request, when the next has been accepted. t may be nil.
func (t *Trail) With(then time.Time, sequence uint64, now time.Time) *Trail {
	var marks Trail
	if t != nil {
		marks = slices.Clone(*t)
	}
	marks = append(marks, [2]uint64{milliseconds(then), sequence})
	for i := len(marks) - 2; i > 0; i-- {
		before, after := int64(marks[i-1][0]), int64(marks[i+1][0])
		if after-before < max(100, 3*(now.UnixMilli()-after)) {
			marks = slices.Delete(marks, i, i+1)
		}
	}
	return &marks
}

func milliseconds(t time.Time) uint64 { return uint64(max(t.UnixMilli(), 0)) }

// PassedBy returns a sequence that the checkpoint had passed at a time, and has not gone back from.
func (c *Checkpoint) PassedBy(t time.Time) (sequence uint64) {
	now := c.Position.Sequence
	if c.Rewind != nil {
		now = min(now, c.Rewind.Sequence)
	}
	if !c.LastSuccess.After(t) {
		return now
	} else if c.Trail != nil {
		for _, mark := range *c.Trail {
			if mark[0] <= milliseconds(t) {
				sequence = min(mark[1], now)
			}
		}
	}
	return sequence
}
