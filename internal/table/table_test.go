package table

import (
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/sdgate/sdgate/internal/rdf"
)

// lines is a sink that writes what it is given in short.
type lines []string

var short = strings.NewReplacer("http://www.w3.org/2001/XMLSchema#", "", rdf.Namespace, "", "urn:v:", "", " .\n", "")

func (l *lines) AddStatement(s rdf.Statement) error {
	*l = append(*l, short.Replace(string(rdf.AppendNTriples(nil, []rdf.Statement{s}, nil))))
	return nil
}

func (l *lines) Spoil(resource string, cause error) error {
	*l = append(*l, "!"+resource+" "+cause.Error())
	return nil
}

func statementsOf(t *testing.T, s Settings, file string) ([]string, error) {
	t.Helper()
	if err := s.Check(); err != nil {
		t.Fatal(err)
	}
	var got lines
	summary, err := s.Read(t.Context(), func() (io.Reader, error) { return strings.NewReader(file), nil }, &got)
	return slices.Compact(slices.Sorted(slices.Values(append(got, summary.Faults...)))), err
}

var meters = Settings{Resource: "urn:m:{id}", Type: "urn:v:Meter", Vocabulary: "urn:v:", Columns: map[string]Column{
	"owner": {Link: "urn:c:{owner}"}, "installed": {Datatype: "date"}, "last reading": {Datatype: "decimal"},
	"note": {Property: "urn:v:comment", Language: "nb"}, "pin": {Skip: true},
}}

const clean = `id,owner,installed,last reading,note,pin,Størrelse
007,a/b ø,2024-12-31,1234.5,"to
linjer, ""sitert""",1111, L
8,,,,,,
8,x,,0.125,,,
`

func TestATableAsPeopleSaveItGivesTheSameStatements(t *testing.T) {
	want := []string{
		`<urn:m:007> <Størrelse> " L"`,
		`<urn:m:007> <comment> "to\nlinjer, \"sitert\""@nb`,
		`<urn:m:007> <installed> "2024-12-31"^^<date>`,
		`<urn:m:007> <last%20reading> "1234.5"^^<decimal>`,
		`<urn:m:007> <owner> <urn:c:a%2Fb%20%C3%B8>`,
		`<urn:m:007> <type> <Meter>`,
		`<urn:m:8> <last%20reading> "0.125"^^<decimal>`,
		`<urn:m:8> <owner> <urn:c:x>`,
		`<urn:m:8> <type> <Meter>`,
	}
	separated := func(by string) string {
		return strings.Replace(strings.ReplaceAll(clean, ",", by), "linjer"+by, "linjer,", 1)
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(separated("\t"), "\n", "\r\n"))
	header, rows, _ := strings.Cut(clean, "\n")
	for name, file := range map[string]string{
		"clean":                 clean,
		"semicolons":            separated(";"),
		"tabs":                  separated("\t"),
		"a sep line":            "sep=|\r\n" + separated("|"),
		"a byte order mark":     "\uFEFF" + clean,
		"UTF-16":                utf16,
		"CRLF":                  strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                    strings.ReplaceAll(clean, "\n", "\r"),
		"no last line break":    strings.TrimSuffix(clean, "\n"),
		"a title":               "Meters, \"all\" by id;2024\n\n,,,,,,\n" + clean,
		"a title like the key":  "ID\n\n" + clean,
		"empty rows":            header + "\n\n,,,,,,\n \n" + rows + "\n,,\n",
		"other names":           " ID ,Owner,INSTALLED ,Last  Reading,note,Pin,Størrelse\n" + rows,
		"a repeated header":     clean + clean,
		"an empty last column":  strings.NewReplacer("Størrelse\n", "Størrelse,\n", " L\n", " L,\n").Replace(clean),
		"a Norwegian's numbers": strings.NewReplacer("2024-12-31", "31.12.2024", "1234.5", "1 234,50", "0.125", "0,125").Replace(separated(";")),
	} {
		got, err := statementsOf(t, meters, file)
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestAKeyColumnMakesAStatementOnlyIfItIsListed(t *testing.T) {
	s := Settings{Resource: "urn:m:{a}/{b}", Vocabulary: "urn:v:", Encoding: "windows-1252", Columns: map[string]Column{"b": {}}}
	got, err := statementsOf(t, s, ",a,b\n0,\xf8,<y>\n")
	if want := []string{`<urn:m:%C3%B8/%3Cy%3E> <b> "<y>"`}; !slices.Equal(got, want) || err != nil {
		t.Errorf("got %q (%v)", got, err)
	}
}

func TestABadRowIsNamedAndSpoilsOnlyWhatItMayBe(t *testing.T) {
	s := Settings{Resource: "urn:m:{id}", Vocabulary: "urn:v:", Columns: map[string]Column{"day": {Datatype: "date"}}}
	for file, want := range map[string]string{
		"Title\n\nid,day\n1,01/02/2024\n": `!urn:m:1 row 4, column "day": "01/02/2024" is ambiguous`,
		"id,day\n1\n":                     "!urn:m:1 row 2: it has 1 cells, where the header has 2",
		"id,day\n1,,\n":                   "!urn:m:1 row 2: it has 3 cells",
		"id,day\n1,5\" pipe\n":            `!urn:m:1 row 2, column "day": "5\" pipe" is not a date`,
		"id,day\n,2024-01-01\n":           `row 2: its column "id" is empty`,
		"day,id\n1,2,3\n":                 "!urn:m:2 row 2: it has 3 cells, where the header has 2!urn:m:3 row 2",
	} {
		if got, err := statementsOf(t, s, file); err != nil || !strings.HasPrefix(strings.Join(got, ""), want) {
			t.Errorf("%q gives %q (%v), want %q", file, got, err, want)
		}
	}
}

func TestAFileThatCannotBeTrustedIsRefusedWithItsCause(t *testing.T) {
	for file, want := range map[string]string{
		"":                                       "empty",
		strings.Replace(clean, "pin", "code", 1): `no column "pin"`,
		strings.Replace(clean, "Størrelse", "Note", 1): `two columns called "Note"`,
		strings.Replace(clean, "b ø", "b \xf8", 1):     "row 2 is not valid text",
		strings.Replace(clean, "Stø", "St\xf8", 1):     "table.encoding",
		clean[:strings.Index(clean, "linjer")]:         "row 2 has a quote that is not closed",
		clean + "9,5\" pipe,\"a\n7,8\nb\"\n":           "row 6 has a quote that is not closed",
		clean[:len(clean)-5]:                           "cut off in row 5",
		clean + `9,"` + strings.Repeat("x\n", maxRow):  "a quote may be left open",
	} {
		if _, err := statementsOf(t, meters, file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.200q gives %v, want %q", file, err, want)
		}
	}
}

func TestTypedValues(t *testing.T) {
	for datatype, cases := range map[string]map[string]string{
		"integer": {"007": "7", "-0": "0", "+1 234": "1234", "1,234,567": "1234567", "12,00": "12", "1.000": "!ambiguous", "1,5": "!whole", "x": "!not a number"},
		"decimal": {
			"1234,5": "1234.5", "1.234,50": "1234.5", "1,234.5": "1234.5", "1'234.5": "1234.5", "−,5": "-0.5", "0,125": "0.125", "1e-05": "0.00001", "1.2345E+03": "1234.5",
			"1,234": "!ambiguous", "1.2E+11": "!exponent", "1,23,4": "!not a number", ".": "!not a number", "12 34": "!not a number",
		},
		"boolean": {"t": "true", "FALSE": "false", "0": "false", "maybe": "!not true"},
		"date": {
			"31.12.2024": "2024-12-31", "1.2.2024": "2024-02-01", "12/31/2024": "2024-12-31", "31-12-2024": "2024-12-31", "02/02/2024": "2024-02-02",
			"31-DEC-2024": "2024-12-31", "2024-12-31 00:00:00": "2024-12-31", "01/02/2024": "!ambiguous", "31.12.24": "!two digits",
			"30.02.2024": "!not a date", "2024-12-31 08:00": "!time of day", "45657": "!not a date",
		},
		"dateTime": {
			"2024-12-31 23:59:00.50+01": "2024-12-31T23:59:00.5+01:00", "2024-12-31T23:59:00+00:00": "2024-12-31T23:59:00Z", "31.12.2024 8:05": "2024-12-31T08:05:00",
			"12/31/2024 11:59 PM": "2024-12-31T23:59:00", "2024-12-31": "2024-12-31T00:00:00", "2024-12-31 25:00": "!time of day", "01/02/2024 10:00": "!ambiguous",
		},
	} {
		for text, want := range cases {
			got, err := column{Column: Column{Datatype: datatype}}.parse(text)
			if cause, refused := strings.CutPrefix(want, "!"); refused && (err == nil || !strings.Contains(err.Error(), cause)) || !refused && got != want {
				t.Errorf("%q as %s is %q (%v), want %s", text, datatype, got, err, want)
			}
		}
	}
}

func TestAColumnsOtherNumbersShowItsDecimalMarkInAnyOrder(t *testing.T) {
	s := Settings{Resource: "urn:m:{id}", Vocabulary: "urn:v:", Columns: map[string]Column{"n": {Datatype: "decimal"}}}
	for file, want := range map[string]string{
		"id;n\n1;1,234\n2;2,5\n": `"1.234"`, "id;n\n2;2,5\n1;1.234\n": `"1234"`, "id;n\n1;1,234\n2;2.5\n": `"1234"`, "id,n\n1,1.234\n": `"1.234"`,
		"id;n\n1;1.234\n": "ambiguous", "id,n\n1,1.250\n2,\"3,5\"\n": "ambiguous", "id;n\n1;1,234\n2;2,5\n3;2.5\n": "ambiguous",
	} {
		if got, err := statementsOf(t, s, file); err != nil || !strings.Contains(got[0], want) {
			t.Errorf("%q gives %q (%v), want %s", file, got, err, want)
		}
	}
}

func TestSuggestFindsTheHeaderAndAKey(t *testing.T) {
	for file, want := range map[string]string{
		"Meters, 2024;;\n\ntown;serial;n\nOslo;1;1,5\nOslo;2;2,5\n": "{serial}", "name,Id\na,1\nb,1\n": "{Id}", "code\nx\n": "{code}",
	} {
		if s, _, err := Suggest(strings.NewReader(file), "m"); err != nil || s.Resource != "http://example.org/m/"+want {
			t.Errorf("%q gives %+v (%v), want the key %s", file, s, err, want)
		}
	}
}
