package pusher

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/sdgate/sdgate/internal/sdshare"
	"github.com/sdgate/sdgate/internal/signing"
)

// signAndCompress returns a request's headers and its body as they are sent.
func (s sender) signAndCompress(r request, entries []*entry) (http.Header, body, error) {
	header := http.Header{"Content-Type": {r.contentType}}
	if len(s.cfg.SigningKeys) > 0 {
		if err := sign(header, s.messageID(entries), r.body.joined(), s.cfg.SigningKeys); err != nil {
			return nil, nil, err
		}
	}
	// In resource push, a deletion is exactly zero bytes.
	if !s.cfg.Gzip || r.body.size() == 0 {
		return header, r.body, nil
	}
	var compressed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&compressed, gzip.BestSpeed) // the level is valid, and a Buffer cannot fail
	for _, piece := range r.body {
		_, _ = w.Write(piece)
	}
	err := w.Close()
	header.Set("Content-Encoding", "gzip")
	return header, body{compressed.Bytes()}, err
}

// messageID is the same only on a retry of the same batch, since receivers drop a repeated one.
func (s sender) messageID(entries []*entry) string {
	sum := sha256.New()
	sum.Write([]byte(s.run))
	for _, e := range entries {
		sum.Write([]byte(sdshare.EntryID(e.Fragment)))
	}
	return fmt.Sprintf("msg_%x", sum.Sum(nil)[:16])
}

// sign follows Standard Webhooks. There is a signature for each key, so that the subscriber
// may change its key at any time while both are configured.
func sign(header http.Header, id string, body []byte, keys []string) error {
	signers, err := signing.Parse(keys)
	if err != nil {
		return err
	}
	now := time.Now()
	var signatures []string
	for _, signer := range signers {
		signature, err := signer.Sign(id, now, body)
		if err != nil {
			return err
		}
		signatures = append(signatures, signature)
	}
	header.Set(webhooks.HeaderWebhookID, id)
	header.Set(webhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	header.Set(webhooks.HeaderWebhookSignature, strings.Join(signatures, " "))
	return nil
}
