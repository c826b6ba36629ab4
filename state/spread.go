package state

import (
	"cmp"
	"maps"
	"slices"
)

// claim updates one replica's leases and returns the jobs that it should run. A job that
// is to move keeps its lease until it has stopped running, and so keeps its group from starting elsewhere.
func (r *roster) claim(replica string, running []string) (jobs []string) {
	maps.DeleteFunc(r.Holders, func(_, holder string) bool { _, live := r.Members[holder]; return !live })
	unitOf := r.units()
	targets := r.spread(unitOf)
	maps.DeleteFunc(r.Holders, func(job, holder string) bool {
		isOurs := targets[unitOf(job)] == replica && slices.Contains(r.Members[replica].Jobs, job)
		return holder == replica && !isOurs && !slices.Contains(running, job)
	})
	elsewhere := map[string]bool{}
	for job, holder := range r.Holders {
		if holder != replica {
			elsewhere[unitOf(job)] = true
		}
	}
	for _, job := range r.Members[replica].Jobs {
		if unit := unitOf(job); targets[unit] == replica && !elsewhere[unit] {
			r.Holders[job] = replica
			jobs = append(jobs, job)
		}
	}
	return jobs
}

// units returns a function that gives what a job is placed as: its group, or else itself.
func (r *roster) units() func(job string) string {
	groups := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(r.Members)) {
		maps.Copy(groups, r.Members[name].Groups)
	}
	return func(job string) string { return cmp.Or(groups[job], job) }
}

// spread returns the replica that should do each unit: as even a share as their abilities
// allow, with few moves from the present one. Every replica computes the same.
func (r *roster) spread(unitOf func(job string) string) map[string]string {
	able := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(r.Members)) {
		for _, job := range r.Members[name].Jobs {
			able[unitOf(job)] = append(able[unitOf(job)], name)
		}
	}
	targets, load := map[string]string{}, map[string]int{}
	for _, job := range slices.Sorted(maps.Keys(r.Holders)) {
		if unit, holder := unitOf(job), r.Holders[job]; targets[unit] == "" && slices.Contains(able[unit], holder) {
			targets[unit] = holder
			load[holder]++
		}
	}

	// Free units are placed first, since moving one of those interrupts nothing.
	units := slices.Sorted(maps.Keys(able))
	slices.SortStableFunc(units, func(a, b string) int { return min(len(targets[a]), 1) - min(len(targets[b]), 1) })
	for moved := true; moved; {
		moved = false
		for _, unit := range units {
			idlest := slices.MinFunc(able[unit], func(a, b string) int { return load[a] - load[b] })
			if holder, held := targets[unit]; !held || load[holder] > load[idlest]+1 {
				load[holder]--
				load[idlest]++
				targets[unit], moved = idlest, true
			}
		}
	}
	return targets
}
