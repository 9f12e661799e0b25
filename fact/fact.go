// Package fact holds a value that may not have been obtainable, together with
// the reason. It lets a reader keep what it could read, and keeps a caller
// from mistaking "unknown" for zero.
package fact

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
)

// A Reason says why a fact has no value.
type Reason string

// The reasons that a fact can be missing.
const (
	NotCaptured Reason = "not captured" // nobody looked, or a copy left it out
	Absent      Reason = "absent"       // it was looked for and does not exist
	Denied      Reason = "denied"
	Failed      Reason = "failed"
	TimedOut    Reason = "timed out"
)

// A Gap stands in for a value that could not be read.
type Gap struct {
	Reason Reason `json:"reason"`
	Detail string `json:"detail,omitempty"`
}

// GapOf classifies an error.
func GapOf(err error) Gap {
	gap := Gap{Failed, err.Error()}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		gap.Reason = Absent
	case errors.Is(err, fs.ErrPermission):
		gap.Reason = Denied
	case errors.Is(err, os.ErrDeadlineExceeded), errors.Is(err, context.DeadlineExceeded):
		gap.Reason = TimedOut
	}
	return gap
}

func (g Gap) String() string {
	if g.Detail != "" {
		return g.Detail
	}
	return string(g.Reason)
}

// Of is a T, or the reason that there is none. Its zero value is [NotCaptured].
// To compare one with a value, use [Is].
type Of[T any] struct {
	_     [0]func() // forbids ==, which would compare addresses
	value *T
	gap   Gap
}

// Known returns a fact with a value.
func Known[T any](value T) Of[T] { return Of[T]{value: &value} }

// Missing returns a fact without one.
func Missing[T any](gap Gap) Of[T] { return Of[T]{gap: gap} }

// From turns the results of a call into a fact.
func From[T any](value T, err error) Of[T] {
	if err != nil {
		return Missing[T](GapOf(err))
	}
	return Known(value)
}

// Is reports whether f is known to be want.
func Is[T comparable](f Of[T], want T) bool { return f.value != nil && *f.value == want }

// Get returns the value and whether there is one.
func (f Of[T]) Get() (T, bool) {
	var zero T
	return f.Or(zero), f.Known()
}

// Known reports whether there is a value.
func (f Of[T]) Known() bool { return f.value != nil }

// Or returns the value, or fallback if there is none.
func (f Of[T]) Or(fallback T) T {
	if f.value == nil {
		return fallback
	}
	return *f.value
}

// Pointer returns a copy of the value, or nil. It is for a field that JSON leaves out when it is unknown.
func (f Of[T]) Pointer() *T {
	if f.value == nil {
		return nil
	}
	return new(*f.value)
}

// Gap says why there is no value. It is zero if there is one.
func (f Of[T]) Gap() Gap {
	if f.value == nil && f.gap.Reason == "" {
		return Gap{Reason: NotCaptured}
	}
	return f.gap
}

// Lacks reports whether the value is missing for this reason.
func (f Of[T]) Lacks(reason Reason) bool { return f.Gap().Reason == reason }

// IsZero reports whether f says no more than the zero value does. The JSON option omitzero calls it.
func (f Of[T]) IsZero() bool { return f.Gap() == Gap{Reason: NotCaptured} }

type encoded[T any] struct {
	Value   *T  `json:"value,omitempty"`
	Missing Gap `json:"missing,omitzero"`
}

// MarshalJSON writes {"value": …} or {"missing": {"reason": …}}.
func (f Of[T]) MarshalJSON() ([]byte, error) {
	return json.Marshal(encoded[T]{f.value, f.Gap()})
}

// UnmarshalJSON replaces f with what MarshalJSON wrote.
func (f *Of[T]) UnmarshalJSON(data []byte) error {
	var e encoded[T]
	if err := json.Unmarshal(data, &e); err != nil {
		return err
	}
	if e.Value == nil && e.Missing.Reason == "" {
		e.Value = new(T) // a known empty list is written as null
	}
	if e.Missing == (Gap{Reason: NotCaptured}) {
		e.Missing = Gap{} // so that the zero value comes back as itself
	}
	*f = Of[T]{value: e.Value, gap: e.Missing}
	return nil
}
