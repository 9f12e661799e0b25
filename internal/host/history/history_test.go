package history

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/alarm"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/subnet/link"
)

// machine has a card for each GUID, at the address that goes with it.
func machine(id host.Identity, cards map[hw.PCIAddress]ib.GUID) *host.Facts {
	facts := host.NewFacts()
	facts.Identity, facts.FunctionCount, facts.DeviceCount = id, fact.Known(9), fact.Known(len(cards))
	for address, guid := range cards {
		facts.Devices[string(address)] = host.Device{Device: hw.Device{Name: string(address), Function: fact.Known(address), NodeGUID: fact.Known(guid)}}
	}
	return facts
}

const cardA, cardB ib.GUID = 0x0c42a10300172b40, 0x0c42a10300179999

type cards = map[hw.PCIAddress]ib.GUID

func TestIsForeign(t *testing.T) {
	node7 := host.Identity{Host: "node7", MachineID: "image"}
	for name, c := range map[string]struct {
		before, now host.Identity
		card        ib.GUID
		foreign     bool
	}{
		"a clone":                        {node7, host.Identity{Host: "node8", MachineID: "image"}, cardB, true},
		"a clone with no card":           {host.Identity{Host: "a", ProductUUID: "1"}, host.Identity{Host: "a", ProductUUID: "2"}, 0, true},
		"a copy with no names":           {host.Identity{}, host.Identity{}, cardB, true},
		"a clone on a similar board":     {host.Identity{Host: "a", MachineID: "1", ProductUUID: "1"}, host.Identity{Host: "b", MachineID: "1", ProductUUID: "1"}, cardB, true},
		"diskless, and renamed":          {host.Identity{Host: "a", MachineID: "1", ProductUUID: "1"}, host.Identity{Host: "b", MachineID: "2", ProductUUID: "1"}, cardA, false},
		"a new board, card left out":     {host.Identity{Host: "a", MachineID: "1", ProductUUID: "1"}, host.Identity{Host: "a", MachineID: "1", ProductUUID: "2"}, 0, false},
		"renamed":                        {node7, host.Identity{Host: "gpu7", MachineID: "image"}, cardA, false},
		"diskless":                       {node7, host.Identity{Host: "node7", MachineID: "new"}, cardA, false},
		"diskless, and its card is gone": {node7, host.Identity{Host: "node7", MachineID: "new"}, 0, false},
		"its card is gone, and its DHCP": {node7, host.Identity{Host: "localhost", MachineID: "image"}, 0, false},
		"a new card":                     {node7, node7, cardB, false},
	} {
		state := New()
		state.Observe(machine(c.before, cards{"0000:3b:00.0": cardA}), Run{})
		now := machine(c.now, cards{"0000:3b:00.0": c.card})
		if c.card == 0 {
			now = machine(c.now, nil)
		}
		if state.IsForeign(now) != c.foreign {
			t.Errorf("%s: want foreign to be %v", name, c.foreign)
		}
	}
}

func TestALostCardMayRenumberTheBus(t *testing.T) {
	state := New()
	state.Observe(machine(host.Identity{}, cards{"0000:03:00.0": cardA, "0000:04:00.0": cardB}), Run{})
	after := machine(host.Identity{}, cards{"0000:03:00.0": cardB})
	state.Observe(after, Run{})
	if missing := state.MatchCards(after.Adapters()).Missing; len(missing) != 1 || missing[0].GUID != cardA || state.Cards[1].Changes != nil {
		t.Errorf("missing %+v of %+v", missing, state.Cards)
	}
}

// However runs interleave, what has been counted is what has happened.
func TestOverlappingRunsCountNothingTwice(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var tally Tally
	var highest uint64
	tally.observe(map[string]uint64{"c": 0}, 0, Run{}, false)
	for i := range uint64(1000) {
		reading := 10*i + random.Uint64N(50)
		highest = max(highest, reading)
		tally.observe(map[string]uint64{"c": reading}, time.Duration(i)*time.Minute, Run{Overlapped: true}, false)
	}
	const steady = 600 // an hour
	total, peak := tally.Rises["c"].Total(0).Count, tally.Rises["c"].Peak(time.Hour, 0)
	if total != highest || len(tally.Rises["c"]) > link.MaxRises || peak < steady-50 || peak > steady+50 {
		t.Errorf("counted %d of %d, in %d rises, and at most %g an hour", total, highest, len(tally.Rises["c"]), peak)
	}
}

func TestAnAlarmStaysUnreportedUntilItIsPrinted(t *testing.T) {
	state, passed := New(), func(alarm.Alarm) bool { return true }
	warning := finding.Finding{ID: "a", Severity: finding.Warning}
	critical := finding.Finding{ID: "a", Severity: finding.Critical}
	track := func(findings ...finding.Finding) []alarm.Alarm {
		var alarms []alarm.Alarm
		for _, f := range findings {
			alarms = append(alarms, alarm.Alarm{ID: f.ID, Severity: f.Severity})
		}
		state.Track(alarms, passed)
		return append([]alarm.Alarm(nil), state.Alarms...)
	}

	printed := track(warning)
	track(critical) // by another run, before the first has marked its alarms as reported
	state.Alarms.MarkReported(printed)
	if !state.Alarms.Unreported()(critical.ID, "") {
		t.Error("reporting a warning has marked the critical alarm as reported")
	}
	state.Alarms.MarkReported(track(critical))
	track(warning)
	if state.Alarms.Unreported()(warning.ID, "") {
		t.Error("a milder alarm is unreported")
	}
	printed = track()
	track(warning)
	state.Alarms.MarkReported(printed)
	if !state.Alarms.Unreported()(warning.ID, "") {
		t.Error("an alarm that came back while its clearing was being printed counts as reported")
	}
	state.Alarms.MarkReported(track())
	if len(state.Alarms) != 0 {
		t.Errorf("%+v remain", state.Alarms)
	}
}

// Every later version must read all of this file.
func TestFormat1(t *testing.T) {
	content, err := os.ReadFile("testdata/format1.json")
	if err != nil {
		t.Fatal(err)
	}
	state, err := Decode(content)
	if again, _ := json.MarshalIndent(state, "", " "); err != nil || string(again)+"\n" != string(content) {
		t.Errorf("got %v, and wrote back:\n%s", err, again)
	}
}

func FuzzState(f *testing.F) {
	content, _ := os.ReadFile("testdata/format1.json")
	f.Add(content)
	f.Fuzz(func(t *testing.T, content []byte) {
		state, err := Decode(content)
		if err != nil {
			return
		}
		facts := machine(host.Identity{}, cards{"0000:3b:00.0": cardA})
		state.Observe(facts, Run{})
		state.FillLastSeen(facts)
		state.Accept(facts, func(string) bool { return false }, time.Time{})
		if match := state.MatchCards(facts.Adapters()); len(match.Missing) > 0 && match.ProvesAbsence(facts, match.Missing[0]) {
			t.Errorf("%+v is still missing", match.Missing[0])
		}
	})
}
