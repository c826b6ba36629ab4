package strictxml

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Entities may expand to entityAllowance bytes plus entityRatio times the input read,
// and to no more than the allowance within one token or within the DOCTYPE.
const (
	entityAllowance = 1 << 20
	entityRatio     = 20
	maxEntityDepth  = 32
)

var (
	errEntityLimit = fmt.Errorf("entity expansion is over the limit of 1 MiB plus %d times the document", entityRatio)

	declaration = regexp.MustCompile(`<!(ENTITY|ATTLIST)\s+((?:[^"'>]|"[^"]*"|'[^']*')*)>`)
	entityValue = regexp.MustCompile(`^([^\s%]+)\s+(?:"([^"]*)"|'([^']*)')\s*$`)
	charRef     = regexp.MustCompile(`&#(?:[0-9]+|x[0-9a-fA-F]+);`)
	predefined  = map[string]string{"lt": "<", "gt": ">", "amp": "&", "apos": "'", "quot": `"`}
)

// entities holds a document's internal general entities. External ones are never
// loaded, so a reference to one fails as undeclared.
type entities struct {
	declared map[string]string // replacement text, references unexpanded
	inText   map[string]string // expanded, as the decoder takes them
	inAttr   map[string]string // the same with white space normalised
	total    int64             // bytes expanded in the document,
	inToken  int               // in the current token,
	nested   int               // and in other entities
}

func parseDoctype(doctype string) (*entities, error) {
	e := &entities{declared: map[string]string{}, inText: map[string]string{}, inAttr: map[string]string{}}
	for _, decl := range declaration.FindAllStringSubmatch(lineBreaks.Replace(doctype), -1) {
		if decl[1] == "ATTLIST" {
			if strings.ContainsAny(decl[2], `"'`) {
				return nil, errors.New("the DOCTYPE gives an attribute a default value, which is not supported")
			}
			continue
		}
		m := entityValue.FindStringSubmatch(decl[2])
		if m == nil {
			continue
		}
		if _, seen := e.declared[m[1]]; !seen && predefined[m[1]] == "" {
			e.declared[m[1]] = charRef.ReplaceAllStringFunc(m[2]+m[3], func(ref string) string {
				return character(ref[1 : len(ref)-1])
			})
		}
	}
	return e, nil
}

// charge expands an entity at its first use, and counts every use against the limits.
func (e *entities) charge(name string, read int64) error {
	if _, ok := e.declared[name]; !ok {
		return nil
	}
	if err := e.expand(name, 0); err != nil {
		return err
	}
	e.total += int64(len(e.inText[name]))
	e.inToken += len(e.inText[name])
	if e.inToken > entityAllowance || e.total > entityAllowance+entityRatio*read {
		return errEntityLimit
	}
	return nil
}

func (e *entities) expand(name string, depth int) error {
	if _, done := e.inText[name]; done {
		return nil
	}
	rest, ok := e.declared[name]
	switch {
	case !ok:
		return fmt.Errorf("entity &%s; is not declared in the document", name)
	case depth > maxEntityDepth:
		return fmt.Errorf("entity &%s; refers to itself or nests over %d deep", name, maxEntityDepth)
	case strings.Contains(rest, "<"):
		return fmt.Errorf("entity &%s; holds markup, which is not supported", name)
	}
	var text, attr strings.Builder
	for {
		plain, after, more := strings.Cut(rest, "&")
		text.WriteString(plain)
		attr.WriteString(attrSpaces.Replace(plain))
		if !more {
			break
		}
		var ref string
		ref, rest, ok = strings.Cut(after, ";")
		if !ok {
			return fmt.Errorf("entity &%s; holds a stray &", name)
		}
		if c := character(ref); c != "" {
			text.WriteString(c)
			attr.WriteString(c)
			continue
		}
		if err := e.expand(ref, depth+1); err != nil {
			return err
		}
		e.nested += len(e.inText[ref])
		if e.nested > entityAllowance {
			return errEntityLimit
		}
		text.WriteString(e.inText[ref])
		attr.WriteString(e.inAttr[ref])
	}
	e.inText[name], e.inAttr[name] = text.String(), attr.String()
	return nil
}

// character returns what a predefined or numeric reference stands for, and "" for any
// other name. A number that is no character gives NUL, which the decoder refuses.
func character(ref string) string {
	digits, numeric := strings.CutPrefix(ref, "#")
	if !numeric {
		return predefined[ref]
	}
	base := 10
	if hex, ok := strings.CutPrefix(digits, "x"); ok {
		digits, base = hex, 16
	}
	n, err := strconv.ParseInt(digits, base, 32)
	if err != nil || !utf8.ValidRune(rune(n)) {
		return "\x00"
	}
	return string(rune(n))
}
