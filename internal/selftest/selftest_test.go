package selftest

import (
	"errors"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
	"github.com/ibdoctor/ibdoctor/umad"
	"github.com/ibdoctor/ibdoctor/umad/mad"
)

func TestAValueIsComparedWithBothReadings(t *testing.T) {
	for _, c := range []struct {
		kind                  kind
		before, theirs, after string
		want                  Outcome
	}{
		{plain, "4X", "4X", "4X", Agrees},
		{plain, "4X", "1X", "4X", Differs},
		{plain, "Armed", "Active", "Active", Agrees},
		{plain, "Down", "Armed", "Active", Changed},
		{plain, "3", "4", "5", Changed},
		{plain, notRead, "4X", notRead, Differs},
		{counter, "10", "12", "15", Agrees},
		{counter, "10", "16", "15", Differs},
		{counter, "10", "9", "15", Differs},
		{counter, "10", "1", "2", Changed}, // it was cleared
	} {
		if got := (value{ours: c.before, kind: c.kind}).outcome(c.theirs, c.after); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

var outputs = map[Tool]struct {
	text string
	want map[string]string
}{
	ibstat:    {"Port 1:\nState: ???\nRate: 40 (FDR10)\n", map[string]string{"Port 1": "", "Rate": "40"}},
	smpquery:  {"LinkWidthActive:......4X\nLinkSpeedExtActive:...undefined (8)\n", map[string]string{"LinkWidthActive": "4X"}},
	ibtracert: {"From ca\n[1] -> switch port {0x2}[3] lid 4-4 \"[9] -> x\"\n[17] -> ca port {0x3}[1]\nTo ca\n", map[string]string{exitPorts: "1,17"}},
	sminfo: {
		"sminfo: sm lid 1 sm guid 0x2c9, activity count 634 priority 14 state 3 SMINFO_MASTER\n",
		map[string]string{"lid": "1", "guid": "0x2c9", "activity": "634", "priority": "14", "state": "3"},
	},
	lspci: {
		"3b:00.0 0207: 15b3:101b\n\tSubsystem: 15b3:0007\n\tDevCap:\tMaxPayload 512 bytes, PhantFunc 0\n\t\tMaxPayload 256 bytes, MaxReadReq 4096 bytes\n" +
			"\tLnkCap:\tPort #0, Speed 16GT/s, Width x16, ASPM not supported\n\tLnkSta:\tSpeed 2.5GT/s (downgraded), Width x8 (downgraded)\n",
		map[string]string{"Vendor": "15b3", "Device": "101b", "MaxPayload": "256", "MaxReadReq": "4096", "LnkCap": "16 GT/s x16", "LnkSta": "2.5 GT/s x8"},
	},
}

func TestValuesInOutput(t *testing.T) {
	for tool, c := range outputs {
		if diff := cmp.Diff(c.want, tool.valuesIn(c.text)); diff != "" {
			t.Errorf("%s: %s", tool, diff)
		}
	}
}

func FuzzValuesIn(f *testing.F) {
	for _, c := range outputs {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for tool := range maps.Keys(outputs) {
			for name, value := range tool.valuesIn(text) {
				if strings.Contains(value, "\n") {
					t.Errorf("%s: %q has several lines: %q", tool, name, value)
				}
			}
		}
	})
}

func TestAFasterSpeedThanIbdoctorReadDiffers(t *testing.T) {
	const xdr = "LinkSpeedActive:..10.0 Gbps\nLinkSpeedExtActive:..106.25 Gbps\nLinkSpeedExtActive2:..212.5 Gbps\n"
	for _, l := range []subnet.Link{{Speed: "QDR"}, {Speed: "NDR"}, {Speed: "XDR"}, {}} {
		q := Query{Tool: smpquery, values: portInfo(&l, new(subnet.End))}
		if differs := len(Judge(Run{Query: q, Output: xdr}.compare(q)).Findings) > 0; differs != (l.Speed != "XDR") {
			t.Errorf("%q: differs is %v", l.Speed, differs)
		}
	}
}

func TestOKNeedsAComparison(t *testing.T) {
	q := Query{Tool: ibstat, values: []value{{name: "State", ours: "Active"}}}
	for want, run := range map[string]Run{
		"ok": {q, "State: Active\n", nil}, "not understood": {q, "Zustand: Aktiv\n", nil}, "it failed": {q, "State: Active\n", errors.New("it failed")},
	} {
		comparisons, result := Compare([]Run{run}, Reading{Facts: host.NewFacts()})
		result.Merge(Judge(comparisons))
		v := verdict.Decide(Question, result, policy.Policy{})
		if want == "ok" && v.Status != verdict.OK || want != "ok" && (v.Status != verdict.Unknown || !strings.Contains(v.NotChecked[0].Reason, want)) {
			t.Errorf("%s: got %+v", want, v)
		}
	}
}

func TestTally(t *testing.T) {
	var tally Tally
	for took, err := range map[time.Duration]error{1: nil, 2: nil, 9: mad.NoRegister, 500: umad.ErrNoAnswer} {
		tally.Add(false, new(mad.ModuleInfo), took*time.Millisecond, err)
	}
	tally.Add(false, new(mad.PortInfo), time.Second, umad.ErrNoAnswer)
	rows := tally.Rows()
	if len(rows) != 2 || rows[0].Request != "PortInfo" || rows[0].SlowestMicroseconds != 0 {
		t.Fatalf("got %+v", rows)
	}
	if r := rows[1]; r.Request != "PDDR page 3" || r.Answered != 2 || r.Refused != 1 || r.Silent != 1 || r.Status != mad.NoRegister ||
		r.MedianMicroseconds != 2000 || r.SlowestMicroseconds != 9000 {
		t.Errorf("got %+v", r)
	}
}
