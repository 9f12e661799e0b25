package history

import (
	"bytes"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/ibdoctor/ibdoctor/internal/policy"
)

func readFormat1(tb testing.TB) []byte {
	tb.Helper()
	content, err := os.ReadFile("testdata/format1.json")
	if err != nil {
		tb.Fatal(err)
	}
	return bytes.TrimSpace(content)
}

// The file has a missing host, a rising counter, an accepted one and their alarms.
func TestFormat1OpensWhole(t *testing.T) {
	stored := readFormat1(t)
	state, err := Decode(stored)
	if err != nil {
		t.Fatal(err)
	}
	if again, err := state.Encode(); err != nil || !bytes.Equal(again, stored) {
		t.Errorf("%v; it is written again as:\n%s", err, again)
	}
}

func TestAFileThatWouldFillTheMemoryIsDamaged(t *testing.T) {
	content := `{"ibdoctor_fabric_state":1,"subnets":[{"baseline":{"links":[{}` + strings.Repeat(",{}", 100_000) + `]}}]}`
	if _, err := Decode([]byte(content)); !errors.Is(err, ErrDamaged) {
		t.Error(err)
	}
}

func TestTheClockFollowsTheUptimeAndNeverGoesBack(t *testing.T) {
	state, date := New(), time.Unix(1e9, 0)
	state.Advance(Run{Moment: Moment{date, time.Hour, "first"}})
	for _, step := range []struct {
		name string
		run  Run
		want time.Duration
	}{
		{"the date is set forward", Run{Moment: Moment{date.Add(1000 * time.Hour), 2 * time.Hour, "first"}}, time.Hour},
		{"an older run", Run{Moment: Moment{date, time.Minute, "other"}, Stale: true}, 0},
		{"a reboot", Run{Moment: Moment{date.Add(1003 * time.Hour), time.Minute, "second"}}, 3 * time.Hour},
		{"a reboot with the date set back", Run{Moment: Moment{date, time.Minute, "third"}}, 0},
	} {
		before := state.Clock
		if state.Advance(step.run); state.Clock-before != step.want {
			t.Errorf("%s: %s have passed", step.name, state.Clock-before)
		}
	}
}

// FuzzDecode shows that whatever can be read can also be updated and stored again.
func FuzzDecode(f *testing.F) {
	f.Add(readFormat1(f))
	f.Fuzz(func(t *testing.T, content []byte) {
		state, err := Decode(content)
		if err != nil {
			return
		}
		run := Run{Moment: Moment{Time: time.Unix(1e9, 0)}, Policy: policy.Default()}
		state.Advance(run)
		for _, known := range state.Subnets {
			known.Observe(known.Graph(), run, state)
			known.Learn(known.Graph(), nil, nil, run, state)
		}
		if _, err := state.Encode(); err != nil {
			t.Error(err)
		}
	})
}
