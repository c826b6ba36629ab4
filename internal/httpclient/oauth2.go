package httpclient

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
	"golang.org/x/sync/semaphore"

	"github.com/sdgate/sdgate/internal/iri"
	"github.com/sdgate/sdgate/internal/retry"
)

// ErrToken marks a request that was not made, for want of an access token.
var ErrToken = errors.New("get a token")

// WaitError is a token server's refusal, with the rest of the wait that it asked for.
type WaitError struct {
	error
	Wait time.Duration
}

func (e *WaitError) Unwrap() error { return e.error }

// tokens gets an access token, and another when that expires or is refused.
type tokens struct {
	grant     clientcredentials.Config
	client    *http.Client // for tokens, which take no turn
	transport paced
	renewing  *semaphore.Weighted // unlike a mutex, it lets a waiter time out

	refusal   error // which stands until notBefore; both are guarded by renewing
	notBefore time.Time

	current, previous atomic.Pointer[oauth2.Token]
}

func newTokens(o OAuth2, transport paced) *tokens {
	t := &tokens{
		grant:     clientcredentials.Config{TokenURL: o.TokenURL, ClientID: o.ClientID, ClientSecret: o.ClientSecret, Scopes: o.Scopes},
		client:    &http.Client{Transport: transport.next, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
		transport: transport,
		renewing:  semaphore.NewWeighted(1),
	}
	if o.Audience != "" {
		t.grant.EndpointParams = url.Values{"audience": {o.Audience}}
	}
	return t
}

// get returns a valid token other than the one that was refused, if any was.
func (t *tokens) get(ctx context.Context, refused *oauth2.Token) (*oauth2.Token, error) {
	if err := t.renewing.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer t.renewing.Release(1)
	if token := t.current.Load(); token != refused && token.Valid() {
		return token, nil
	}
	if wait := time.Until(t.notBefore); wait > 0 {
		return nil, &WaitError{t.refusal, wait}
	}
	token, err := t.grant.Token(context.WithValue(ctx, oauth2.HTTPClient, t.client))
	if e, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		err = describeRefusal(e)
		if wait := retry.Asked(e.Response.Header); wait > 0 {
			t.refusal, t.notBefore = fmt.Errorf("%w from %s: %w", ErrToken, iri.Public(t.grant.TokenURL), err), time.Now().Add(wait)
			return nil, &WaitError{t.refusal, wait}
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%w from %s: %w", ErrToken, iri.Public(t.grant.TokenURL), Cause(err))
	}
	t.previous.Store(t.current.Swap(token))
	return token, nil
}

// errorCodes are those of RFC 6749, section 5.2.
var errorCodes = []string{"invalid_request", "invalid_client", "invalid_grant", "unauthorized_client", "unsupported_grant_type", "invalid_scope"}

// describeRefusal shows no text of the server's own, which may repeat the secret in any form.
func describeRefusal(e *oauth2.RetrieveError) error {
	if slices.Contains(errorCodes, e.ErrorCode) {
		return fmt.Errorf("status %d, %s; check auth.oauth2", e.Response.StatusCode, e.ErrorCode)
	}
	return fmt.Errorf("status %d; check auth.oauth2", e.Response.StatusCode)
}

// RoundTrip sends a request with a token. One may expire early, so a 401 gets a new one at once.
func (t *tokens) RoundTrip(req *http.Request) (*http.Response, error) {
	var refused *oauth2.Token
	for {
		var token *oauth2.Token
		req = req.Clone(req.Context())
		resp, err := t.transport.send(req, func() (err error) {
			token, err = t.get(req.Context(), refused)
			if err != nil {
				return err
			}
			token.SetAuthHeader(req)
			if req.GetBody != nil {
				req.Body, err = req.GetBody()
			}
			return err
		})
		if err != nil || resp.StatusCode != http.StatusUnauthorized || refused != nil {
			return resp, err
		}
		_, refused = resp.Body.Close(), token
	}
}

func (t *tokens) redact(text string) string {
	for _, token := range []*oauth2.Token{t.current.Load(), t.previous.Load()} {
		if token != nil {
			text = strings.ReplaceAll(text, token.AccessToken, "[redacted]")
		}
	}
	return text
}
