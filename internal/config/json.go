package config

import (
	"encoding/json"
	"slices"
)

// unquoted are the keys of a JSON-LD context whose values are not text.
var unquoted = []string{"@version", "@protected", "@prefix"}

// asJSON returns a node that is the value of a key.
func (n *node) asJSON(key string) (text json.RawMessage) {
	switch {
	case n.Text != nil && slices.Contains(unquoted, key) && json.Valid([]byte(*n.Text)):
		return json.RawMessage(*n.Text)
	case n.Items != nil:
		items := []json.RawMessage{}
		for _, item := range n.Items {
			items = append(items, item.asJSON(""))
		}
		text, _ = json.Marshal(items) // none of these types can fail
	case n.Fields != nil:
		members := map[string]json.RawMessage{}
		for _, f := range n.Fields {
			members[f.Key] = f.Value.asJSON(f.Key)
		}
		text, _ = json.Marshal(members)
	default:
		text, _ = json.Marshal(n.Text)
	}
	return text
}
