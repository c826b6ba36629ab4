package verify

import (
	"strings"
	"testing"

	"github.com/sdgate/sdgate/internal/rdf"
)

func TestLiteralsAreEqualOnlyIfTheirValuesAre(t *testing.T) {
	// The literals of a line are equal, and differ from those of every other.
	var seen []rdf.Term
	for line := range strings.Lines(`1 integer|01 integer|+1 int|1 nonNegativeInteger
0 integer|-0 integer
10 integer
9007199254740993 integer
9007199254740992 integer
1.5 decimal|1.50 decimal|+01.5 decimal
1.500000000001 decimal
1.5 double|15E-1 double
1.5000000000001 double
0 double|-0.0 double
NaN double|nan double
INF double|inf double|1e999 double
-INF double
0.1 float|0.1000000014901161 float
true boolean|1 boolean
false boolean|0 boolean
2024-05-17T12:00:00Z dateTime|2024-05-17T14:30:00.000+02:30 dateTime|2024-05-17T11:30:00-00:30 dateTimeStamp
2024-05-17T12:00:00 dateTime
2024-05-17T12:00:00.001Z dateTime
2024-05-18T00:00:00Z dateTime|2024-05-17T24:00:00+00:00 dateTime
2024-05-17Z date|2024-05-17+00:00 date
2024-05-17 date
12:00:10.5 time|12:00:10.500 time
12:00:10 time|12:00:10.0 time
PT90M duration|PT1H30M dayTimeDuration|PT5400S duration
-PT90M duration
P90M duration|P7Y6M yearMonthDuration
0a hexBinary|0A hexBinary
01 token
1 token
abc integer
1e999999999 decimal`) {
		var first rdf.Term
		for i, literal := range strings.Split(strings.TrimSpace(line), "|") {
			text, datatype, _ := strings.Cut(literal, " ")
			got := byValue(rdf.Term{Kind: rdf.Literal, Value: text, Datatype: rdf.XSD + datatype})
			if i == 0 {
				first = got
			} else if got != first {
				t.Errorf("%s is %v, and its equal %v", literal, got, first)
			}
		}
		for _, other := range seen {
			if other == first {
				t.Errorf("%s is taken for an earlier value", line)
			}
		}
		seen = append(seen, first)
	}
}
