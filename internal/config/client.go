package config

import (
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/sdgate/sdgate/internal/httpclient"
)

// client reads a block that has the keys of an HTTP client beside its own.
func (d *decoder) client(n *node, s *httpclient.Settings, own keys) {
	maps.Copy(own, keys{
		"url":     d.url(&s.URL),
		"headers": d.filled(d.headers(&s.Headers)),
		"auth":    d.auth(s),
		"tls":     d.tls(s),
		"timeout": d.duration(&s.Timeout, 30*time.Second, 10*time.Millisecond),
	})
	d.block(own, "url")(n)
}

func (d *decoder) url(to *string) reader {
	return d.scalar(func(value string) string {
		*to = strings.TrimSpace(value)
		if u, err := url.Parse(*to); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || strings.Contains(*to, " ") {
			return "must be a URL that starts with http:// or https://, with spaces and special characters percent-encoded"
		}
		return ""
	})
}

// credential reads a value that goes in a header.
func (d *decoder) credential(to *string) reader {
	return d.scalar(func(value string) string {
		switch *to = strings.TrimSpace(value); {
		case *to == "":
			return "is empty"
		case !httpguts.ValidHeaderFieldValue(*to):
			return "holds a line break or a control character"
		}
		return ""
	})
}

func (d *decoder) headers(to *map[string]string) reader {
	return func(n *node) {
		*to = map[string]string{}
		d.each(n, func(f field) {
			name, value := http.CanonicalHeaderKey(f.Key), ""
			if !httpguts.ValidHeaderFieldName(name) {
				d.fail(f.Line, "a header's name may hold no space or colon; write Name: value")
				return
			}
			if f.Value.isNull() {
				return // filled reports it without the name, which may be part of a secret
			}
			if _, twice := (*to)[name]; twice {
				d.fail(f.Line, name+" is given twice")
			}
			d.within(name, d.credential(&value), f.Value)
			(*to)[name] = value
		})
	}
}

func (d *decoder) auth(s *httpclient.Settings) reader {
	read := d.filled(d.block(keys{
		"basic":  d.filled(d.block(keys{"username": d.text(&s.Username), "password": d.text(&s.Password)}, "username")),
		"bearer": d.credential(&s.Bearer),
		"oauth2": func(n *node) { s.OAuth2 = d.oauth2(n) },
	}))
	return func(n *node) {
		before := len(d.problems)
		if read(n); len(n.Fields) > 1 && len(d.problems) == before {
			d.fail(n.Line, "takes only one kind of authentication")
		}
	}
}

func (d *decoder) oauth2(n *node) *httpclient.OAuth2 {
	o := &httpclient.OAuth2{}
	d.block(keys{
		"tokenUrl":     d.url(&o.TokenURL),
		"clientId":     d.text(&o.ClientID),
		"clientSecret": d.credential(&o.ClientSecret),
		"scopes": d.list(d.scalar(func(value string) string {
			o.Scopes = append(o.Scopes, strings.Fields(value)...)
			return ""
		})),
		"audience": d.text(&o.Audience),
	}, "tokenUrl", "clientId", "clientSecret")(n)
	return o
}

func (d *decoder) tls(s *httpclient.Settings) reader {
	read := d.block(keys{"ca": d.text(&s.CA), "cert": d.text(&s.Cert), "key": d.text(&s.Key)})
	return func(n *node) {
		before := len(d.problems)
		read(n)
		if _, err := s.TLS(); err != nil && len(d.problems) == before {
			d.fail(n.Line, err.Error())
		}
	}
}
