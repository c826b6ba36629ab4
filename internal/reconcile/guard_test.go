package reconcile

import "testing"

func TestHowMuchADocumentMayDelete(t *testing.T) {
	for name, c := range map[string]struct {
		guard      Guard
		live, gone int
		allowed    bool
	}{
		"half":                    {Guard{}, 10, 5, true},
		"a tenth, rounded up":     {Guard{MaxDelete: 10}, 11, 2, true},
		"over a tenth":            {Guard{MaxDelete: 10}, 30, 4, false},
		"one, where none may go":  {Guard{MaxDelete: -1}, 1000, 1, false},
		"all, where all may go":   {Guard{MaxDelete: 100}, 10, 10, true},
		"one, in doubt":           {Guard{Suspicion: "is empty", MaxDelete: 100}, 1, 1, false},
		"over half":               {Guard{}, 10, 6, false},
		"the only one":            {Guard{}, 1, 1, false},
		"all, confirmed":          {Guard{Confirmed: true, Unframed: true}, 10, 10, true},
		"one, and it may be cut":  {Guard{Unframed: true}, 10, 1, false},
		"none, and it may be cut": {Guard{Unframed: true}, 10, 0, true},
	} {
		if objection := c.guard.Objection(c.live, c.gone); (objection == "") != c.allowed {
			t.Errorf("%s: the objection is %q", name, objection)
		}
	}
}
