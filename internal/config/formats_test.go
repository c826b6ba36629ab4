package config_test

import "testing"

func TestMistakesInFormatsAndSigningAreExplainedWithoutTheSecret(t *testing.T) {
	for line, want := range map[string]string{
		"graph: urn:g":               "only for format",
		`graph: "urn:g> <urn:h"`:     "absolute IRI",
		"graph: customers":           "absolute IRI",
		"signingKeys: whsec_hunter2": "at least 24 bytes",
		"auth: {oauth2: {clientId: a, clientSecret: hunter2}}": "tokenUrl",
	} {
		_, problems := load(t, withSubscriber(line))
		expectText(t, problems, want)
		expectNoSecret(t, problems)
	}
}
