package strictxml

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// rewrite reads a whole document and returns the copy of its root.
func rewrite(r io.Reader, opts Options) (string, error) {
	s, _, err := Open(r, opts)
	if err != nil {
		return "", err
	}
	copied, err := s.Copy().Bytes()
	if err != nil {
		return "", err
	}
	return string(copied), s.Finish()
}

func open(t *testing.T, document string) *Scanner {
	t.Helper()
	s, _, err := Open(strings.NewReader(document), Options{})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestWhatIsNotWellFormedIsRefused(t *testing.T) {
	big := `<!DOCTYPE a [<!ENTITY e "` + strings.Repeat("x", 10_000) + `">]>`
	for document, cause := range map[string]string{
		" <!-- -->":                       "empty",
		"<a>\n<b>":                        "line 2: the document is cut off inside <b>",
		"<a/><!-- ":                       "cut off",
		"<a></b>":                         "<a> is closed by </b>",
		"<a/></a>":                        "closes nothing",
		"<a/><a/>":                        "second root",
		"<a/>x":                           "text outside",
		"<p:a/>":                          "prefix of p:a is not declared",
		"<a><b xmlns:p='urn:p'/><p:c/>":   "prefix of p:c is not declared",
		"<a b='1' b='2'/>":                "twice",
		"<a xmlns='urn:a' xmlns='urn:b'>": "declared twice",
		"<a xmlns:p=''/>":                 "cannot stand for",
		"<a xmlns:xml='urn:x'/>":          "cannot stand for",
		"<p:1 xmlns:p='urn:p'/>":          "not a valid name",
		"<a>&nbsp;</a>":                   "&nbsp;",
		"<a>&#1;</a>":                     "illegal character",
		"<a>&#xD800;</a>":                 "not a character",
		"<a b='&#xD800;'/>":               "not a character",
		"<a>\xe5</a>":                     "invalid UTF-8",
		"<a><!--\x01--></a>":              "illegal character",
		"<a><?xml version='1.0'?></a>":    "XML declaration",
		"<a><!DOCTYPE a></a>":             "unexpected <!DOCTYPE",

		"<a xmlns:p='urn:p' xmlns:q='urn:p' p:b='' q:b=''/>":     "twice",
		"<?xml version='1.0' encoding='klingon'?><a/>":           `unknown character encoding "klingon"`,
		"<!DOCTYPE a [<!ENTITY e SYSTEM 'e.txt'>]><a>&e;</a>":    "&e;",
		"<!DOCTYPE a [<!-- <!ENTITY e 'x'> -->]><a>&e;</a>":      "&e;",
		"<!DOCTYPE a [<!ENTITY e '&e;'>]><a>&e;</a>":             "refers to itself",
		"<!DOCTYPE a [<!ENTITY e '<b/>'>]><a>&e;</a>":            "holds markup",
		"<!DOCTYPE a [<!ATTLIST a b CDATA 'c'>]><a/>":            "default value",
		big + "<a b='" + strings.Repeat("&e;", 200) + "'/>":      "entity expansion",
		big + "<a>" + strings.Repeat("<b>&e;</b>", 200) + "</a>": "entity expansion",
	} {
		if _, err := rewrite(strings.NewReader(document), Options{}); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.80q gave the error %v, want one that says %q", document, err, cause)
		}
	}
}

func TestEntitiesAndAttributesAreReadAsXMLSays(t *testing.T) {
	for document, want := range map[string]string{
		"<!DOCTYPE a SYSTEM 'absent.dtd'><a>x</a>":                                 `<a xmlns="">x</a>`,
		"<!DOCTYPE a [<!-- it's --><!ENTITY e '1>'><!ENTITY e '2'>]><a>&e;</a>":    `<a xmlns="">1&gt;</a>`,
		"<!DOCTYPE a [<!ENTITY e '&#38;#60;&amp;'><!ENTITY f ''>]><a>&e;&f;</a>":   `<a xmlns="">&lt;&amp;</a>`,
		"<!DOCTYPE a [<!ENTITY e '1\r\n2&#38;#10;'>]><a b='&e;'>&e;</a>":           "<a xmlns=\"\" b=\"1 2&#xA;\">1\n2\n</a>",
		"<!DOCTYPE a [<!ENTITY e '<b/>'>]><a><![CDATA[&e;]]><!--&e;--></a>":        `<a xmlns="">&amp;e;<!--&e;--></a>`,
		"<!DOCTYPE a [<!ATTLIST a b CDATA #IMPLIED>]><a>x<b c='\t&#9;\"'></b></a>": `<a xmlns="">x<b c=" &#x9;&quot;"/></a>`,
	} {
		if got, err := rewrite(iotest.OneByteReader(strings.NewReader(document)), Options{}); err != nil || got != want {
			t.Errorf("%q gave %q (%v), want %q", document, got, err, want)
		}
	}
}

func TestNestingStopsAtTheLimit(t *testing.T) {
	for limit, sound := range map[int]bool{2: false, 3: true} {
		if _, err := rewrite(strings.NewReader("<a><b><c/></b></a>"), Options{MaxDepth: limit}); (err == nil) != sound {
			t.Errorf("with the limit %d: %v", limit, err)
		}
	}
}

func TestAFailedReadIsNeverTakenForTheEnd(t *testing.T) {
	const document = "\uFEFF<a>b</a>\n"
	for end := range len(document) + 1 {
		broken := io.MultiReader(strings.NewReader(document[:end]), iotest.ErrReader(io.ErrUnexpectedEOF))
		if _, err := rewrite(broken, Options{}); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("after %d bytes: %v", end, err)
		}
	}
}

func TestChildrenSkipsWhatIsLeftUnread(t *testing.T) {
	s := open(t, "<a>0<skip><b>1</b></skip><b>2<c>3</c></b><b/></a>")
	var got []string
	for child := range s.Children() {
		got = append(got, child.Name.Local)
		if child.Name.Local == "b" {
			got = append(got, s.Text())
		}
	}
	if want := []string{"skip", "b", "23", "b", ""}; !slices.Equal(got, want) || s.Finish() != nil {
		t.Errorf("got %q (%v), want %q", got, s.Err(), want)
	}
}

func TestACopyDeclaresWhatItInherits(t *testing.T) {
	for inner, want := range map[string]string{
		`<a>p:x</a>`:                    `<a xmlns="urn:envelope" xmlns:p="urn:p">p:x</a>`,
		`<p:a><p:b/></p:a>`:             `<p:a xmlns:p="urn:p" xmlns=""><p:b/></p:a>`,
		`<p:a><b e:c=""/></p:a>`:        `<p:a xmlns="urn:envelope" xmlns:e="urn:envelope" xmlns:p="urn:p"><b e:c=""/></p:a>`,
		`<p:a xmlns:p="urn:q" e:c=""/>`: `<p:a xmlns:p="urn:q" xmlns:e="urn:envelope" xmlns="" e:c=""></p:a>`,
	} {
		s := open(t, `<outer xmlns="urn:envelope" xmlns:e="urn:envelope" xmlns:p="urn:p">`+inner+"</outer>")
		if _, err := s.Next(); err != nil {
			t.Fatal(err)
		}
		if got, err := s.Copy().Bytes("urn:envelope"); err != nil || string(got) != want {
			t.Errorf("got %s (%v), want %s", got, err, want)
		}
	}
}

func TestATreeIsWrittenAsItWasRead(t *testing.T) {
	const document = `<p:a xmlns:p="urn:p" p:b="&#xA;">c&#xD;<d/><!--e--><?f g?></p:a>`
	s, root, err := Open(strings.NewReader(document), Options{})
	if err != nil {
		t.Fatal(err)
	}
	tree, err := s.Tree(root)
	if err != nil {
		t.Fatal(err)
	}
	if got := string(tree.Append(nil)); got != document {
		t.Errorf("got %s", got)
	}
}
