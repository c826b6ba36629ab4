package config

import "testing"

func TestSwappedLettersSuggestTheirOwnKey(t *testing.T) {
	if got, want := suggest("ulr", []string{"auth", "tls", "url"}), `did you mean "url"?`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
