package rdf

// BlankDepth returns how many blank nodes lie on the way from some resources to the farthest
// blank subject. reached is false if there is no such way to one.
func BlankDepth(statements []Statement, resources []string) (depth int, reached bool) {
	objects := map[Term][]Term{} // the blank ones of each subject that has yet to be visited
	for _, s := range statements {
		if s.Object.Kind == Blank {
			objects[s.Subject] = append(objects[s.Subject], s.Object)
		} else if _, known := objects[s.Subject]; !known {
			objects[s.Subject] = nil
		}
	}
	var level []Term
	for _, resource := range resources {
		level = append(level, named(resource))
	}
	for distance := 0; len(level) > 0; distance++ {
		var next []Term
		for _, subject := range level {
			if more, unvisited := objects[subject]; unvisited {
				depth, next = distance, append(next, more...)
				delete(objects, subject)
			}
		}
		level = next
	}
	for subject, blanks := range objects {
		if subject.Kind == Blank || len(blanks) > 0 {
			return depth, false
		}
	}
	return depth, true
}

// BlankPaths counts the paths of statements that start at some resources and pass through
// blank nodes alone, at most depth of them. In a tree there is one for each statement; with
// cycles there may be more than an int holds.
func BlankPaths(statements []Statement, resources []string, depth int) (paths float64) {
	ways := map[Term]float64{} // to each subject of this step
	for _, resource := range resources {
		ways[named(resource)] = 1
	}
	for ; depth >= 0 && len(ways) > 0; depth-- {
		next := map[Term]float64{}
		for _, s := range statements {
			n := ways[s.Subject]
			paths += n
			if n > 0 && s.Object.Kind == Blank {
				next[s.Object] += n
			}
		}
		ways = next
	}
	return paths
}
