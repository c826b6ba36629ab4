package worker

// Claim is a worker's hold on its cursor or checkpoint. A new worker takes the record from
// whoever has it. From then on, any other owner is its successor, to whom it gives way.
type Claim struct {
	Owner string // this worker, by a name that is new
	Held  bool   // the record has been stored with that name
}

// IsLost reports whether a record with this owner has been taken over.
func (c Claim) IsLost(owner string) bool { return c.Held && owner != c.Owner && owner != "" }
