package history

import (
	"context"
	"errors"

	"github.com/ibdoctor/ibdoctor/internal/host"
)

// An Outcome is what stood in the way of using the file.
type Outcome struct {
	File     string
	Unread   error  // why a new state stood in for it
	Foreign  bool   // likewise: it was another machine's
	SetAside string // where it has been moved to
	Unsaved  error
}

// Peek returns the state of this machine, or a new one, and changes nothing.
func (s Store) Peek(facts *host.Facts) (*State, Outcome) {
	state, err := s.Read()
	outcome := Outcome{File: s.File(), Unread: err, Foreign: err == nil && state.IsOfAnother(facts)}
	if err != nil || outcome.Foreign {
		state = New()
	}
	return state, outcome
}

// Update lets change work on the state, and saves it. Whatever goes wrong, change is
// called, with as much of the state as can be had. A file that may be sound is never overwritten unread.
func (s Store) Update(ctx context.Context, facts *host.Facts, change func(*State)) Outcome {
	lock, err := s.lock(ctx)
	state, outcome := s.Peek(facts)
	change(state)
	if outcome.Unsaved = err; err != nil {
		return outcome
	}
	defer lock.Close()

	switch {
	case outcome.Foreign:
		outcome.SetAside, outcome.Unsaved = s.setAside("foreign")
	case errors.Is(outcome.Unread, ErrDamaged):
		outcome.SetAside, outcome.Unsaved = s.setAside("damaged")
	case outcome.Unread != nil:
		return outcome
	}
	if outcome.Unsaved == nil {
		outcome.Unsaved = s.write(state)
	}
	return outcome
}
