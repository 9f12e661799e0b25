package store

import (
	"context"
	"errors"
	"time"

	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/host/history"
	"github.com/ibdoctor/ibdoctor/internal/sys/bounded"
)

// Peek returns the state of this machine, or a new one, and changes nothing.
func (d Dir) Peek(facts *host.Facts) (*history.State, Outcome) {
	state, err := d.Read()
	outcome := Outcome{File: d.File(), ReadErr: err, Foreign: err == nil && state.IsForeign(facts)}
	if err != nil || outcome.Foreign {
		state = history.New()
	}
	return state, outcome
}

// PeekWithin is [Dir.Peek] with a timeout. It returns a new state if d is empty, or cannot be read in time.
func (d Dir) PeekWithin(timeout time.Duration, facts *host.Facts) (*history.State, Outcome) {
	if d == "" {
		return history.New(), Outcome{}
	}
	type peeked struct {
		state   *history.State
		outcome Outcome
	}
	seen := *facts // a copy, since a call that timed out may still read it
	found, err := bounded.Within(timeout, func() (p peeked, _ error) {
		p.state, p.outcome = d.Peek(&seen)
		return p, nil
	})
	if err != nil {
		return history.New(), Outcome{File: d.File(), ReadErr: err}
	}
	return found.state, found.outcome
}

// Update applies change to the state, and saves it. It always calls change, with a new state if the file cannot be used.
// It never overwrites a file that it could not read, since that file may be valid.
func (d Dir) Update(ctx context.Context, facts *host.Facts, change func(*history.State)) Outcome {
	lock, err := d.lock(ctx)
	state, outcome := d.Peek(facts)
	change(state)
	if err != nil {
		outcome.WriteErr = err
		return outcome
	}
	defer lock.Close()

	switch {
	case outcome.Foreign:
		outcome.MovedTo, outcome.WriteErr = d.moveAside("foreign")
	case errors.Is(outcome.ReadErr, history.ErrDamaged):
		outcome.MovedTo, outcome.WriteErr = d.moveAside("damaged")
	case outcome.ReadErr != nil:
		return outcome
	}
	if outcome.WriteErr == nil {
		outcome.WriteErr = d.write(state)
	}
	return outcome
}
