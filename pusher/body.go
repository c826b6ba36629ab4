package pusher

import (
	"bytes"
	"io"
	"net"
	"slices"
)

// maxJoined is the size up to which a body is copied into one piece, which net/http then
// writes along with the headers.
const maxJoined = 64 << 10

// body is the bytes of a request or of an entry, in pieces. Those are shared with the log and with
// other pushers, since a copy of each batch would cost as much again in time and memory.
type body [][]byte

// bodyOf returns the encoded entries, with text before and after them.
func bodyOf(before []byte, entries []*entry, after string) body {
	b := append(make(body, 0, len(entries)*len(entries[0].encoded)+2), before)
	for _, e := range entries {
		b = append(b, e.encoded...)
	}
	return append(b, []byte(after))
}

func (b body) size() (size int) {
	for _, piece := range b {
		size += len(piece)
	}
	return size
}

func (b body) joined() []byte { return slices.Concat(b...) }

// open returns a reader from the start. It is a GetBody for net/http.
func (b body) open() (io.ReadCloser, error) {
	if b.size() <= maxJoined {
		return io.NopCloser(bytes.NewReader(b.joined())), nil
	}
	return io.NopCloser(new(net.Buffers(slices.Clone(b)))), nil
}
