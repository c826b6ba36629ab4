package iri

import (
	"net/url"
	"testing"
)

// These are the examples of RFC 3986, section 5.4.
func TestResolveFollowsTheRFC(t *testing.T) {
	for ref, want := range map[string]string{
		"g:h": "g:h", "g": "http://a/b/c/g", "./g": "http://a/b/c/g", "g/": "http://a/b/c/g/", "/g": "http://a/g", "//g": "http://g",
		"?y": "http://a/b/c/d;p?y", "g?y": "http://a/b/c/g?y", "#s": "http://a/b/c/d;p?q#s", "g#s": "http://a/b/c/g#s", "g?y#s": "http://a/b/c/g?y#s",
		";x": "http://a/b/c/;x", "g;x": "http://a/b/c/g;x", "g;x?y#s": "http://a/b/c/g;x?y#s", "": "http://a/b/c/d;p?q",
		".": "http://a/b/c/", "./": "http://a/b/c/", "..": "http://a/b/", "../": "http://a/b/", "../g": "http://a/b/g",
		"../..": "http://a/", "../../": "http://a/", "../../g": "http://a/g", "../../../g": "http://a/g", "../../../../g": "http://a/g",
		"/./g": "http://a/g", "/../g": "http://a/g", "g.": "http://a/b/c/g.", ".g": "http://a/b/c/.g", "g..": "http://a/b/c/g..", "..g": "http://a/b/c/..g",
		"./../g": "http://a/b/g", "./g/.": "http://a/b/c/g/", "g/./h": "http://a/b/c/g/h", "g/../h": "http://a/b/c/h",
		"g;x=1/./y": "http://a/b/c/g;x=1/y", "g;x=1/../y": "http://a/b/c/y", "g?y/./x": "http://a/b/c/g?y/./x", "g?y/../x": "http://a/b/c/g?y/../x",
		"g#s/./x": "http://a/b/c/g#s/./x", "g#s/../x": "http://a/b/c/g#s/../x", "http:g": "http:g",
	} {
		if got := Resolve("http://a/b/c/d;p?q", ref); got != want {
			t.Errorf("%q resolves to %q, want %q", ref, got, want)
		}
	}
}

func TestResolveChangesNoCharacter(t *testing.T) {
	for _, c := range []struct{ base, ref, want string }{
		{"http://a/b", "blå%2f#", "http://a/blå%2f#"},
		{"http://a/b?q#f", "?", "http://a/b?"},
		{"http://a/b#f", "", "http://a/b"},
		{"http://a", "b", "http://a/b"},
		{"http://a/b/", "/f/http://c.d//e", "http://a/f/http://c.d//e"},
		{"http://a/b", "1:2", "http://a/1:2"},
		{"file:/a/b.xtm", "#c", "file:/a/b.xtm#c"},
		{"file:///a/b", "../c", "file:///c"},
		{"urn:a:b", "#c", "urn:a:b#c"},
	} {
		if got := Resolve(c.base, c.ref); got != c.want {
			t.Errorf("%q against %q is %q, want %q", c.ref, c.base, got, c.want)
		}
	}
}

func TestAURISurvivesARequest(t *testing.T) {
	for ref, want := range map[string]string{
		"/a//b%2f;c=[1]?d=%26&e": "/a//b%2f;c=[1]?d=%26&e",
		"/a%2Fø b?c=ø d":         "/a%2F%C3%B8%20b?c=%C3%B8%20d",
		"/%2F{a|b}\x7f":          "/%2F%7Ba%7Cb%7D%7F",
		"/5%/%zz/%1":             "/5%25/%25zz/%251",
	} {
		u, err := url.Parse(ToURI("http://h" + ref))
		if err != nil || u.RequestURI() != want {
			t.Errorf("%q is asked for as %v (%v), want %q", ref, u, err, want)
		}
	}
}

func TestSecretsAreLeftOut(t *testing.T) {
	const address = "https://user:p@ss@host:8443/a@b?key=1#f"
	if got := Public(address); got != "https://host:8443/a@b" {
		t.Errorf("Public gave %q", got)
	}
	if got := WithoutUser(address); got != "https://host:8443/a@b?key=1#f" {
		t.Errorf("WithoutUser gave %q", got)
	}
}
