package rdf

import (
	"cmp"
	"fmt"
	"regexp"

	"github.com/sdgate/sdgate/internal/iri"
)

var languageTag = regexp.MustCompile(`^[a-zA-Z]+(-[a-zA-Z0-9]+)*$`)

// Check refuses what a syntax may let through and RDF does not allow.
func (s Statement) Check() error {
	if s.Object.Language != "" && !IsLanguageTag(s.Object.Language) {
		return fmt.Errorf("%.40q is not a language tag", s.Object.Language)
	}
	err := checkIRI(s.Predicate)
	for _, t := range [...]Term{s.Subject, s.Object} {
		if t.Kind == IRI {
			err = cmp.Or(err, checkIRI(t.Value))
		} else if t.Datatype != "" {
			err = cmp.Or(err, checkIRI(t.Datatype))
		}
	}
	return err
}

func checkIRI(text string) error {
	if !iri.IsAbsolute(text) {
		return fmt.Errorf("%.60q is not an absolute IRI", text)
	} else if !IsPlainIRI(text) {
		return fmt.Errorf("%.200q is not an IRI; percent-encode its spaces and signs such as < and |", text)
	}
	return nil
}

// emit passes a statement on, if it is valid or the parser is lenient.
func (p *Parser) emit(s Statement) error {
	if !p.Lenient {
		if err := s.Check(); err != nil {
			return err
		}
	}
	return p.Emit(s)
}

// IsLanguageTag reports whether a text has the form of one.
func IsLanguageTag(text string) bool { return languageTag.MatchString(text) }
