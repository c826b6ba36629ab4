package sdshare

import (
	"errors"
	"regexp"
	"strings"

	"github.com/sdgate/sdgate/internal/strictxml"
)

// A login or error page often comes with status 200, and must not pass for data.
var (
	errHTML   = errors.New("it is an HTML page")
	htmlStart = regexp.MustCompile(`(?is)^\x{FEFF}?(\s|<\?xml[^>]*>|<!--([^-]|-[^-])*-->)*<(!doctype\s+)?html[\s>]`)
)

func looksLikeHTML(body []byte) bool { return htmlStart.Match(body[:min(len(body), 1024)]) }

func isHTML(root strictxml.Token) bool {
	return strings.EqualFold(root.Name.Local, "html") && (root.Name.Space == "" || root.Name.Space == "http://www.w3.org/1999/xhtml")
}
