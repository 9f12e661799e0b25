package fact_test

import (
	"encoding/json"
	"fmt"
	"os"
	"syscall"
	"testing"

	"github.com/ibdoctor/ibdoctor/fact"
)

func roundTrip[T any](t *testing.T, f fact.Of[T]) (back fact.Of[T]) {
	t.Helper()
	data, err := json.Marshal(f)
	if err == nil {
		err = json.Unmarshal(data, &back)
	}
	if err != nil {
		t.Fatal(err)
	}
	return back
}

func TestZeroIsNotAValue(t *testing.T) {
	var f fact.Of[int]
	if fact.Is(f, 0) || !f.Lacks(fact.NotCaptured) || f.Or(7) != 7 {
		t.Errorf("the zero fact reads as %v, %v", f.Or(7), f.Gap())
	}
}

func TestJSONKeepsZeroApartFromMissing(t *testing.T) {
	if back := roundTrip(t, fact.Known(0)); !fact.Is(back, 0) {
		t.Errorf("a known zero came back as %v", back.Gap())
	}
	if back := roundTrip(t, fact.Known[[]string](nil)); !back.Known() {
		t.Errorf("a known empty list came back as %v", back.Gap())
	}
	gap := fact.Gap{Reason: fact.Denied, Detail: "needs root"}
	if back := roundTrip(t, fact.Missing[int](gap)); back.Known() || back.Gap() != gap {
		t.Errorf("%v came back as %v", gap, back.Gap())
	}
}

func TestJSONOmitsOnlyWhatWasNotCaptured(t *testing.T) {
	type field struct {
		F fact.Of[int] `json:",omitzero"`
	}
	for want, f := range map[string]fact.Of[int]{
		`{}`:                fact.Missing[int](fact.Gap{Reason: fact.NotCaptured}),
		`{"F":{"value":0}}`: fact.Known(0),
		`{"F":{"missing":{"reason":"not captured","detail":"why"}}}`: fact.Missing[int](fact.Gap{Reason: fact.NotCaptured, Detail: "why"}),
	} {
		if got, err := json.Marshal(field{f}); err != nil || string(got) != want {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
}

func TestErrorsAreClassified(t *testing.T) {
	for err, want := range map[error]fact.Reason{
		syscall.ENOENT: fact.Absent, syscall.EACCES: fact.Denied, syscall.EPERM: fact.Denied,
		syscall.EINVAL: fact.Failed, os.ErrDeadlineExceeded: fact.TimedOut,
	} {
		if got := fact.From(1, fmt.Errorf("reading: %w", err)); !got.Lacks(want) {
			t.Errorf("%v: got %q, want %q", err, got.Gap().Reason, want)
		}
	}
}
