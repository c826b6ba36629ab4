package pusher

import "testing"

func TestRunReportsAConfigThatIsOfNoUse(t *testing.T) {
	for want, cfg := range map[string]Config{
		"URL":    {Subscriber: "s", Collection: "c"},
		"name":   {Subscriber: "*", Collection: "c", URL: "http://localhost"},
		"målere": {Subscriber: "s", Collection: "målere", URL: "http://localhost"},
		`">"`:    {Subscriber: "s", Collection: "c", URL: "http://localhost", SharesGraphWith: []string{">"}},
		"key 1":  {Subscriber: "s", Collection: "c", URL: "http://localhost", SigningKeys: []string{"my secret!"}},
		"format": {Subscriber: "s", Collection: "c", URL: "http://localhost", Format: "csv"},
		"graph":  {Subscriber: "s", Collection: "c", URL: "http://localhost", Format: SPARQL, Graph: "urn:a> <urn:b"},
	} {
		expectText(t, New(cfg, nil, nil).Run(t.Context()), want)
	}
}
