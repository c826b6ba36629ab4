package reconcile

import "testing"

func TestHowMuchADocumentMayDelete(t *testing.T) {
	for name, c := range map[string]struct {
		guard      Guard
		live, gone int
		allowed    bool
	}{
		"half":                    {Guard{}, 10, 5, true},
		"over half":               {Guard{}, 10, 6, false},
		"the only one":            {Guard{}, 1, 1, false},
		"all, confirmed":          {Guard{Confirmed: true, Unframed: true}, 10, 10, true},
		"one, and it may be cut":  {Guard{Unframed: true}, 10, 1, false},
		"none, and it may be cut": {Guard{Unframed: true}, 10, 0, true},
	} {
		if objection := c.guard.objection(c.live, c.gone); (objection == "") != c.allowed {
			t.Errorf("%s: the objection is %q", name, objection)
		}
	}
}
