package state

import (
	"maps"
	"slices"
)

// claim updates one replica's leases and returns the jobs that it should run. A job that
// is to move keeps its lease until it has stopped running.
func (r *roster) claim(replica string, running []string) (jobs []string) {
	maps.DeleteFunc(r.Holders, func(_, holder string) bool { _, live := r.Members[holder]; return !live })
	targets := r.spread()
	maps.DeleteFunc(r.Holders, func(job, holder string) bool {
		return holder == replica && targets[job] != replica && !slices.Contains(running, job)
	})
	for _, job := range r.Members[replica].Jobs {
		if holder, held := r.Holders[job]; targets[job] == replica && (!held || holder == replica) {
			r.Holders[job] = replica
			jobs = append(jobs, job)
		}
	}
	return jobs
}

// spread returns the replica that should do each job: as even a share as their abilities
// allow, with few moves from the present one. Every replica computes the same.
func (r *roster) spread() map[string]string {
	able := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(r.Members)) {
		for _, job := range r.Members[name].Jobs {
			able[job] = append(able[job], name)
		}
	}
	targets, load := map[string]string{}, map[string]int{}
	for job, holder := range r.Holders {
		if slices.Contains(able[job], holder) {
			targets[job] = holder
			load[holder]++
		}
	}

	// Free jobs are placed first, since moving one of those interrupts nothing.
	jobs := slices.Sorted(maps.Keys(able))
	slices.SortStableFunc(jobs, func(a, b string) int { return min(len(targets[a]), 1) - min(len(targets[b]), 1) })
	for moved := true; moved; {
		moved = false
		for _, job := range jobs {
			idlest := slices.MinFunc(able[job], func(a, b string) int { return load[a] - load[b] })
			if holder, held := targets[job]; !held || load[holder] > load[idlest]+1 {
				load[holder]--
				load[idlest]++
				targets[job], moved = idlest, true
			}
		}
	}
	return targets
}
