// Package httpstream writes an answer that may take any time, as long as the client keeps reading.
package httpstream

import (
	"net/http"
	"time"
)

// Writer renews a response's deadline at each write.
type Writer struct {
	To    http.ResponseWriter
	Began bool // so it is too late for another status
}

func (w *Writer) Write(p []byte) (int, error) {
	w.Began = true
	_ = http.NewResponseController(w.To).SetWriteDeadline(time.Now().Add(2 * time.Minute))
	return w.To.Write(p)
}
