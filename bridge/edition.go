package bridge

import "context"

// Edition is a log's promise that all of its live fragments were made by one rule, such as a
// filter. The zero Edition promises nothing.
type Edition struct {
	Name string `json:"name"`
	// Since is the sequence at which the promise was made. What was read before it is not covered.
	Since uint64 `json:"since"`
}

// Edition returns the log's, as far as this connection has read. It reads no message.
func (l *Log) Edition(ctx context.Context) (e Edition, err error) {
	err = l.lookUp(ctx, func(x *index) { e = x.Marks.Edition })
	return e, err
}

// SetEdition names the rule by which this writer's fragments are made. Damage ends a log's edition,
// and so does a change from a writer with another name, or with none.
func (w *Writer) SetEdition(name string) { w.edition = name }

// MarkEdition records that the whole log is now of this writer's edition.
func (w *Writer) MarkEdition(ctx context.Context) error {
	return w.control(ctx, editionControl, func(m *marks, at Position) {
		if m.Edition.Name != w.edition {
			m.Edition = Edition{w.edition, at.Sequence}
		}
	})
}

// endOtherEdition goes before a change, so that no reader has the change and still the promise.
func (b *batch) endOtherEdition() {
	if name := b.marks.Edition.Name; name != "" && name != b.edition {
		b.ending = 1
		b.addControl(editionControl, func(m *marks, _ Position) { m.Edition = Edition{} })
	}
}
