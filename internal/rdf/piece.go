package rdf

// Piece is the least part of a graph that means the same anywhere: one statement about an IRI, with
// all that its blank nodes go on to say; or a blank node that nothing leads to, with the same.
type Piece struct {
	Subject    string // empty for such a blank node
	Statements []Statement
}

// Pieces cuts statements into pieces, without repeats. A blank node that several lead to is in each.
func Pieces(statements []Statement) (pieces []Piece) {
	about, isObject, seen := map[Term][]Statement{}, map[Term]bool{}, map[Statement]bool{}
	var starts []Statement // those about an IRI, and the first about each blank node
	for _, s := range statements {
		if seen[s] {
			continue
		}
		seen[s] = true
		if s.Subject.Kind != Blank || about[s.Subject] == nil {
			starts = append(starts, s)
		}
		if s.Subject.Kind == Blank {
			about[s.Subject] = append(about[s.Subject], s)
		}
		if s.Object.Kind == Blank {
			isObject[s.Object] = true
		}
	}
	reached := map[Term]bool{}
	follow := func(piece []Statement, from Term) []Statement {
		if from.Kind != Blank {
			return piece
		}
		visited := map[Term]bool{}
		for queue := []Term{from}; len(queue) > 0; queue = queue[1:] {
			if node := queue[0]; !visited[node] {
				visited[node], reached[node], piece = true, true, append(piece, about[node]...)
				for _, s := range about[node] {
					if s.Object.Kind == Blank {
						queue = append(queue, s.Object)
					}
				}
			}
		}
		return piece
	}
	for _, s := range starts {
		if s.Subject.Kind != Blank {
			pieces = append(pieces, Piece{s.Subject.Value, follow([]Statement{s}, s.Object)})
		} else if !isObject[s.Subject] {
			pieces = append(pieces, Piece{Statements: follow(nil, s.Subject)})
		}
	}
	return append(pieces, rings(starts, about, reached)...)
}

// rings returns a piece for each group of the blank nodes that are left, which only lead to each other.
func rings(starts []Statement, about map[Term][]Statement, reached map[Term]bool) (pieces []Piece) {
	neighbours := map[Term][]Term{}
	for node, statements := range about {
		for _, s := range statements {
			if !reached[node] && s.Object.Kind == Blank && !reached[s.Object] {
				neighbours[node], neighbours[s.Object] = append(neighbours[node], s.Object), append(neighbours[s.Object], node)
			}
		}
	}
	for _, s := range starts {
		var ring []Statement
		for queue := []Term{s.Subject}; len(queue) > 0 && s.Subject.Kind == Blank; queue = queue[1:] {
			if node := queue[0]; !reached[node] {
				reached[node], ring, queue = true, append(ring, about[node]...), append(queue, neighbours[node]...)
			}
		}
		if ring != nil {
			pieces = append(pieces, Piece{Statements: ring})
		}
	}
	return pieces
}
