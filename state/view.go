package state

import (
	"time"

	"github.com/sdgate/sdgate/bridge"
)

// View is how far a view has read the collection that it is made from, which is its base.
type View struct {
	Of      string    `json:"of,omitempty"`     // the base that the view's resources came from
	Defined time.Time `json:"defined,omitzero"` // when a replica loaded its present definition

	// Every change of the base up to Position has been taken in, and any loss up to Damage.
	Position bridge.Position `json:"position"`
	Damage   time.Time       `json:"damage,omitzero"`

	// Types, if it is set, is those that every resource was selected by. omit may have removed them.
	Types []string `json:"types,omitempty"`

	// Pass is set while the whole view is being compared with the base.
	Pass *Pass `json:"pass,omitempty"`
	// Owed is set if that must be done once the base is whole.
	Owed bool `json:"owed,omitempty"`

	// LeftOut is the first resources that cannot be filtered safely. With More there are others.
	LeftOut []LeftOut `json:"leftOut,omitempty"`
	More    bool      `json:"more,omitempty"`
	// Unseen is the properties to omit that no resource of the view has been seen to have.
	Unseen []string `json:"unseen,omitempty"`
}

// Pass is a comparison of a view with its base that is under way.
type Pass struct {
	Reason string `json:"reason"`
	Swept  bool   `json:"swept,omitempty"` // what the base does not know has been dealt with
	Result Resync `json:"result"`          // so far
}

// LeftOut is a resource that is not in a view, though it may belong there.
type LeftOut struct {
	Key      bridge.Key `json:"key"` // of its first identifier
	Resource string     `json:"resource"`
	Reason   string     `json:"reason"`
	Since    time.Time  `json:"since"`
}
