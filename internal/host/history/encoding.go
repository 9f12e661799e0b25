package history

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/ibdoctor/ibdoctor/internal/host"
)

// maxCardsAndPorts bounds the cards and ports together.
const maxCardsAndPorts = 2 * host.MaxAdapters

// ErrDamaged means that the content is not a state. After any other error it may be a valid one.
var ErrDamaged = errors.New("it is damaged")

// Decode reads a stored state.
func Decode(content []byte) (*State, error) {
	// Read the version first: a newer format may change the type of any other key.
	var head struct {
		Format int `json:"ibdoctor_state"`
	}
	err := json.Unmarshal(content, &head)
	if err == nil && head.Format > format {
		return nil, fmt.Errorf("a newer ibdoctor wrote it, in format %d", head.Format)
	}
	if err != nil || head.Format != format || host.JSONLimit.CheckJSON(content) != nil {
		return nil, ErrDamaged
	}
	var state State
	if json.Unmarshal(content, &state) != nil || state.exceedsLimits() {
		return nil, ErrDamaged
	}
	return &state, nil
}

// exceedsLimits reports whether a list is longer than any run leaves it. The rules search these lists linearly.
func (s *State) exceedsLimits() bool {
	tallies := s.tallies() // of each card and each port
	return len(tallies) > maxCardsAndPorts || len(s.Alarms) > maxAlarms || s.Log != nil && len(s.Log.Fresh) > maxMarks ||
		slices.ContainsFunc(tallies, (*Tally).exceedsLimits)
}
