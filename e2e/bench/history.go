package main

import "fmt"

const withHistory = ", history: 24h"

// historyCost does each piece of work without history, and then with it.
func historyCost(t *trial) (figures []figure, _ error) {
	resources := max(t.scaled(100_000), 3000)
	compare := func(work string, measure func(history string) (pass, error)) error {
		without, err := measure("")
		if err != nil {
			return err
		}
		with, err := measure(withHistory)
		figures = append(figures, figure{work, "the same with no history", 100 * with.rate() / without.rate(), target{atLeast, 75, "%"}, fmt.Sprintf("%v against %v", with, without)})
		return err
	}
	err := compare(fmt.Sprintf("Catch-up of %d with history, source at 0 ms", resources), func(history string) (pass, error) {
		source, subscriber := newFeedSource(t, resources, 0), newSubscriber(t, resources)
		g := polling(t, source, []string{subscriber.url}, "snapshot: never", fmt.Sprint("concurrency: ", concurrency))
		g.origin += history
		p, _, err := g.loadAndStop(source, subscriber)
		return p, err
	})
	if err != nil {
		return nil, err
	}
	g, err := storeOf(t, t.binary, resources)
	origin := g.origin
	for _, batch := range []int{1000, 100} {
		if err != nil {
			return nil, err
		}
		err = compare(fmt.Sprintf("Backfill of %d with history, batches of %d", resources, batch), func(history string) (pass, error) {
			g.origin = origin + history
			p, _, _, err := g.backfillOne(resources, batch)
			return p, err
		})
	}
	return figures, err
}
