package feeds

import (
	"errors"
	"io"
	"net/http"

	"github.com/sdgate/sdgate/bridge"
)

var errEdition = errors.New("the view is being brought up to its definition")

// edition returns that of the log, and fails unless it is the one that is configured.
func (q *request) edition() (bridge.Edition, error) {
	wanted := q.config().Collections[q.name].Edition()
	if wanted == "" {
		return bridge.Edition{}, nil
	}
	edition, err := q.log.Edition(q.ctx)
	if err == nil && edition.Name != wanted {
		err = errEdition
	}
	return edition, err
}

// keepToEdition has the response broken off if the edition changes before it has all been written.
func (q *request) keepToEdition() error {
	began, err := q.edition()
	if err == nil {
		q.w = editionWriter{q.w, func() bool {
			now, err := q.edition()
			return err == nil && now == began
		}}
	}
	return err
}

type editionWriter struct {
	http.ResponseWriter
	isValid func() bool
}

func (w editionWriter) Write(p []byte) (int, error) {
	if !w.isValid() {
		breakOff(w.ResponseWriter)
	}
	return w.ResponseWriter.Write(p)
}

func (w editionWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// breakOff ends a response so that no client takes it for whole.
func breakOff(w http.ResponseWriter) {
	// This is valid in no syntax, in case a proxy hides the broken connection.
	_, _ = io.WriteString(w, "\n<<< broken off\n")
	_ = http.NewResponseController(w).Flush()
	panic(http.ErrAbortHandler)
}
