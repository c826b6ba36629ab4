// Package export reads a whole export, which is RDF, XTM or a table, and makes a log equal to it.
package export

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"

	"github.com/sdgate/sdgate/internal/reconcile"
	"github.com/sdgate/sdgate/internal/sdshare"
	"github.com/sdgate/sdgate/internal/strictxml"
	"github.com/sdgate/sdgate/internal/table"
)

// ErrTooLarge marks an export that is over Settings.MaxBytes.
var ErrTooLarge = errors.New("SDGATE_MAX_EXPORT_BYTES")

// ErrTable is the error for a table that there are no settings for.
var ErrTable = errors.New("it is a table, and the collection has no table key; sdgate check --probe prints one for the file")

// Settings says how a collection's exports are read.
type Settings struct {
	Table     *table.Settings
	MaxDelete float64 // as in reconcile.Guard, but 10 by default

	ScratchDir  string
	MaxBytes    int64 // also after decompression
	MaxXMLDepth int
}

// Export is one that has come to rest on disk. It may be a gzip file.
type Export struct {
	Content *io.SectionReader
	Type    string // as it was declared, if it was
	Name    string // a path, whose extension may tell the type
	Address string // the base of its relative IRIs, with no secret

	Unframed bool // a cut in it could have gone unnoticed on its way
}

// Spool copies an export to a scratch file with no name. Close that after use.
func (s Settings) Spool(r io.Reader) (file *os.File, content *io.SectionReader, err error) {
	if err := os.MkdirAll(s.ScratchDir, 0o700); err != nil {
		return nil, nil, err
	}
	file, err = os.CreateTemp(s.ScratchDir, "export-")
	if err != nil {
		return nil, nil, err
	}
	_ = os.Remove(file.Name()) // so that not even a crash leaves it behind
	size, err := io.Copy(file, &limited{r, s.MaxBytes, s.MaxBytes})
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return file, io.NewSectionReader(file, 0, size), nil
}

// CheckSize refuses an export of a known size before it is read.
func (s Settings) CheckSize(size int64) error {
	if size > s.MaxBytes {
		return tooLarge(s.MaxBytes)
	}
	return nil
}

func tooLarge(limit int64) error {
	return fmt.Errorf("it is over the limit of %d bytes (%w)", limit, ErrTooLarge)
}

type limited struct {
	io.Reader
	left, limit int64
}

func (l *limited) Read(p []byte) (int, error) {
	n, err := l.Reader.Read(p)
	l.left -= int64(n)
	if l.left < 0 {
		return 0, tooLarge(l.limit)
	}
	return n, err
}

// Open returns an export's content from its start, and whether it was a gzip file.
func (s Settings) Open(e Export) (content io.Reader, packed bool, err error) {
	content, packed, err = sdshare.Unpack(io.NewSectionReader(e.Content, 0, e.Content.Size()))
	return &limited{content, s.MaxBytes, s.MaxBytes}, packed, err
}

// Document is an export that has been read to its end, and split into resources. Close it after use.
type Document struct {
	reconcile.Document
	table.Summary
	Type string

	settings Settings
	blank    bool // it has no bytes but blanks
	unframed bool
	packed   bool
}

var (
	htmlStart = regexp.MustCompile(`(?is)^\x{FEFF}?\s*(<\?xml.*?\?>\s*)?(<!--.*?-->\s*)*<(!doctype\s+html|(html|head|body|title)[\s>])`)
	// In RDF, a first line of names would start with a prefix, a base or a graph.
	tableStart  = regexp.MustCompile(`^\x{FEFF}?[\pL"][^\n<>{}:#]*[,;\t][^\n<>{}]*\n`)
	turtleStart = regexp.MustCompile(`(?im)^\x{FEFF}?\s*@?(prefix|base)\s`)
)

// Split reads all of an export. maxBody is that of a fragment.
func (s Settings) Split(ctx context.Context, e Export, maxBody int) (_ *Document, err error) {
	content, packed, err := s.Open(e)
	if err != nil {
		return nil, err
	}
	start, err := io.ReadAll(io.LimitReader(content, 4<<10))
	switch {
	case err != nil:
		return nil, explain(err)
	case htmlStart.Match(start):
		return nil, errors.New("it is an HTML page, such as a login or an error, and not an export")
	case bytes.HasPrefix(start, []byte("PK\x03\x04")), bytes.HasPrefix(start, []byte("\xd0\xcf\x11\xe0")):
		return nil, errors.New("it is a zip file or a workbook; save it as CSV or RDF, plain or with gzip")
	}
	d := &Document{Type: s.typeOf(e, start), settings: s, blank: len(bytes.Trim(start, "\uFEFF \t\r\n")) == 0 && len(start) < 4<<10, packed: packed}
	d.Snapshot = &sdshare.Snapshot{Dir: s.ScratchDir, Prefix: e.Address, MaxBody: maxBody}
	d.unframed = e.Unframed && !packed && !sdshare.SyntaxOf(d.Type).IsXML()
	switch {
	case s.Table != nil:
		d.Summary, err = s.Table.Read(ctx, func() (io.Reader, error) {
			content, _, err := s.Open(e)
			return content, err
		}, d.Snapshot)
	case d.blank:
	case d.Type == sdshare.CSVType:
		err = ErrTable
	default:
		opts := strictxml.Options{Charset: sdshare.Param(e.Type, "charset"), MaxDepth: s.MaxXMLDepth}
		err = d.Add(&interruptible{ctx, io.MultiReader(bytes.NewReader(start), content)}, d.Type, e.Address, opts)
	}
	if err == nil {
		d.Resources, err = d.Sort(ctx)
	}
	if err != nil {
		d.Close()
		return nil, explain(err)
	}
	return d, nil
}

func explain(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("it is cut off: %w", err)
	}
	return err
}

// typeOf goes by the declared type, the name and the content, whichever first tells a syntax.
// Many servers call anything text/plain.
func (s Settings) typeOf(e Export, start []byte) string {
	declared, named := sdshare.SyntaxOf(e.Type), sdshare.TypeOfName(e.Name)
	isPlain := sdshare.IsType(e.Type, "text/plain")
	switch {
	case s.Table != nil || sdshare.IsType(e.Type, sdshare.CSVType) || sdshare.IsType(e.Type, "text/tab-separated-values"):
		return sdshare.CSVType
	case (declared.IsRDF() || declared == sdshare.XTM) && !isPlain:
		return e.Type
	case named != "":
		return named
	case declared == sdshare.OtherXML || sdshare.LooksLikeXML(start):
		return "application/xml"
	case tableStart.Match(start), bytes.ContainsAny(start, ",;\t") && !bytes.ContainsAny(start, "<#"):
		return sdshare.CSVType
	case isPlain && !turtleStart.Match(start):
		return sdshare.NTriplesType
	}
	return "text/turtle"
}

type interruptible struct {
	ctx context.Context
	io.Reader
}

func (r *interruptible) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	return n, cmp.Or(r.ctx.Err(), err)
}
