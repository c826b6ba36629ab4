// Package signing reads the keys of Standard Webhooks, in one way for sender and receiver.
package signing

import (
	"fmt"
	"strings"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// Parse returns what signs and verifies with each key. Its error shows no key.
func Parse(keys []string) (parsed []*webhooks.Webhook, _ error) {
	for i, key := range keys {
		webhook, err := webhooks.NewWebhook(strings.TrimPrefix(strings.TrimSpace(key), "whsec_"))
		if err != nil { // also if it is empty
			return nil, fmt.Errorf("signing key %d is not whsec_ and Base64", i+1)
		}
		parsed = append(parsed, webhook)
	}
	return parsed, nil
}
