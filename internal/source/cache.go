package source

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/sdgate/sdgate/internal/retry"
)

// Every request asks caches to check with the source, but Varnish and nginx take no notice. So a
// response may be a copy from before the change that it should show.
const (
	// maxLifetime bounds the wait for a copy that does not tell its age.
	maxLifetime = time.Hour
	// A cache that tells nothing at all is taken to keep a copy for at most this long, and for at
	// most shortLifetime once it has been seen to show a change.
	unknownLifetime = 10 * time.Minute
	shortLifetime   = 30 * time.Second
)

var recheckBackoff = retry.Backoff{First: 2 * time.Second, Last: 5 * time.Minute}

// Copy is what a response tells of the cache that it may have come from. Its times are by our clock.
type Copy struct {
	asked    time.Time
	viaCache bool
	age      time.Duration // negative if it is not told
	lifetime time.Duration // likewise
}

var (
	maxAge       = regexp.MustCompile(`(?i)\b(s-maxage|max-age)\s*=\s*"?(\d{1,9})`)
	notCacheable = regexp.MustCompile(`(?i)\b(no-store|no-cache|private)\b`)
	cachingProxy = regexp.MustCompile(`(?i)nginx|openresty|varnish|squid`)
)

func copyOf(h http.Header, asked time.Time) Copy {
	c := Copy{asked: asked, age: -1, lifetime: lifetimeOf(h)}
	if age := strings.TrimSpace(h.Get("Age")); age != "" {
		if seconds, err := strconv.ParseUint(age, 10, 31); err == nil {
			c.age = time.Duration(seconds) * time.Second
		}
	}
	c.viaCache = c.age >= 0 || cachingProxy.MatchString(h.Get("Server"))
	for _, name := range []string{"Via", "X-Cache", "X-Cache-Status", "Cache-Status"} {
		c.viaCache = c.viaCache || len(h[name]) > 0
	}
	return c
}

func lifetimeOf(h http.Header) time.Duration {
	control, lifetime := strings.Join(h["Cache-Control"], ","), time.Duration(-1)
	if control != "" && notCacheable.MatchString(control) {
		return 0
	}
	for _, match := range maxAge.FindAllStringSubmatch(control, -1) {
		seconds, _ := strconv.Atoi(match[2])
		lifetime = max(lifetime, time.Duration(seconds)*time.Second)
	}
	if lifetime >= 0 || len(h["Expires"]) == 0 {
		return lifetime
	}
	if expires, err := http.ParseTime(h.Get("Expires")); err == nil {
		// nginx gives a copy today's date, so this may be only what is left of its life.
		return max(expires.Sub(dateOf(h)), 0) + time.Second
	}
	return lifetime
}

// withDate takes a response for a copy if it is dated before the source's clock, which is ours and
// an offset. A Date is in whole seconds, and a server may take a moment to renew it.
func (c Copy) withDate(h http.Header, offset time.Duration) Copy {
	if c.age >= 0 || c.lifetime <= 0 || len(h["Date"]) == 0 {
		return c
	}
	if behind := c.asked.Add(offset).Sub(dateOf(h)); behind > 5*time.Second {
		c.viaCache, c.age = true, behind
	}
	return c
}

// oldest returns how long before it was asked for the response may have been made.
func (c Copy) oldest() time.Duration {
	switch {
	case !c.viaCache || c.age <= 0 && c.lifetime == 0:
		return 0
	case c.age >= 0:
		return c.age + time.Second
	case c.lifetime > 0:
		return min(c.lifetime, maxLifetime) + time.Second
	}
	return shortLifetime
}

// IsSilent reports whether the response may be a copy, and tells neither its age nor its lifetime.
func (c Copy) IsSilent() bool { return c.viaCache && c.age < 0 && c.lifetime < 0 }

// Predates reports whether the response is known to have been made before a time.
func (c Copy) Predates(t time.Time) bool { return c.age > 0 && c.asked.Add(-c.age).Before(t) }

// MayPredate reports whether the response tells only its lifetime, which reaches back past a time.
func (c Copy) MayPredate(t time.Time) bool {
	return c.viaCache && c.age < 0 && c.lifetime > 0 && c.asked.Add(-c.oldest()).Before(t)
}

// Recheck returns when to fetch again, if the response may have been made before a change, or else
// the zero time. shown tells whether this fetch or an earlier one brought something new.
func (c Copy) Recheck(change time.Time, shown bool, fetches int) time.Time {
	oldest := c.oldest()
	if c.IsSilent() && !shown {
		oldest = unknownLifetime
	}
	soon := c.asked.Add(recheckBackoff.After(fetches))
	switch {
	case oldest == 0 || !c.asked.Add(-oldest).Before(change):
		return time.Time{}
	case c.age >= 0 && c.lifetime > c.age:
		return c.asked.Add(min(c.lifetime-c.age+time.Second, recheckBackoff.Last))
	case c.age >= 0 || c.lifetime < 0 && !shown:
		return soon
	}
	return change.Add(oldest)
}

func dateOf(h http.Header) time.Time {
	if date, err := http.ParseTime(h.Get("Date")); err == nil {
		return date
	}
	return time.Now().UTC().Truncate(time.Second)
}
