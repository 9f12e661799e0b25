package ib_test

import (
	"math"
	"testing"

	"github.com/ibdoctor/ibdoctor/ib"
)

func TestParseRate(t *testing.T) {
	for text, want := range map[string]ib.Rate{
		"100 Gb/sec (4X EDR)":  {Gbps: 100, Lanes: 4, Speed: "EDR"},
		"2.5 Gb/sec (1X SDR)":  {Gbps: 2.5, Lanes: 1, Speed: "SDR"},
		"10 Gb/sec (4X)":       {Gbps: 10, Lanes: 4, Speed: "SDR"},
		"40 Gb/sec (4X FDR10)": {Gbps: 40, Lanes: 4, Speed: "FDR10"},
		"120 Gb/sec (12X QDR)": {Gbps: 120, Lanes: 12, Speed: "QDR"},
	} {
		if got, err := ib.ParseRate(text); got != want || err != nil {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "rate", "40 Gb/sec", "NaN Gb/sec (4X QDR)", "Inf Gb/sec (4X QDR)", "40 Gb/sec (4X QDR"} {
		if got, err := ib.ParseRate(text); err == nil {
			t.Errorf("%q was read as %v", text, got)
		}
	}
}

func TestQDRCarriesLessThanFDR10(t *testing.T) {
	qdr, fdr10 := ib.Rate{Gbps: 40, Speed: "QDR"}, ib.Rate{Gbps: 40, Speed: "FDR10"}
	if qdr.DataGbps() != 32 || fdr10.DataGbps() != 40 {
		t.Errorf("got %v and %v", qdr.DataGbps(), fdr10.DataGbps())
	}
}

func TestParseGUID(t *testing.T) {
	for _, text := range []string{"0002:c903:00f9:bfa0", "0x0002c90300f9bfa0", "0x2C90300F9BFA0", "0002c90300f9bfa0"} {
		if got, err := ib.ParseGUID(text); got.String() != "0x0002c90300f9bfa0" {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "node_guid", "ib0", "1", "03:00", "0x10002c90300f9bfa0"} {
		if got, err := ib.ParseGUID(text); err == nil {
			t.Errorf("%q was read as %v", text, got)
		}
	}
}

func TestUnassignedLIDs(t *testing.T) {
	for lid, want := range map[ib.LID]bool{0: false, 1: true, 0xbfff: true, 0xc000: false, 0xffff: false} {
		if lid.Assigned() != want {
			t.Errorf("LID %#x: assigned is %v", uint16(lid), !want)
		}
	}
}

func TestParseGID(t *testing.T) {
	want := ib.GID{Prefix: ib.DefaultPrefix, GUID: 0x0002c90300f9bfa1}
	for _, text := range []string{"fe80:0000:0000:0000:0002:c903:00f9:bfa1", "fe80::2:c903:f9:bfa1"} {
		if got, err := ib.ParseGID(text); got != want || err != nil {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "10.0.0.1", "0002:c903:00f9:bfa1"} {
		if got, err := ib.ParseGID(text); err == nil {
			t.Errorf("%q was read as %v", text, got)
		}
	}
}

// FuzzValues checks that an address which is read can be written and read again, and that a rate can go into JSON.
func FuzzValues(f *testing.F) {
	for _, text := range []string{"0002:c903:0000:0010", "fe80::2:c903:0:11", "2.5 Gb/sec (1X SDR)", "4: ACTIVE", "5: LinkUp"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if guid, err := ib.ParseGUID(text); err == nil {
			if again, _ := ib.ParseGUID(guid.String()); again != guid {
				t.Errorf("%q gave %s, and then %s", text, guid, again)
			}
		}
		if gid, err := ib.ParseGID(text); err == nil {
			if again, _ := ib.ParseGID(gid.String()); again != gid {
				t.Errorf("%q gave %s, and then %s", text, gid, again)
			}
		}
		if rate, err := ib.ParseRate(text); err == nil && (math.IsNaN(rate.Gbps) || math.IsInf(rate.Gbps, 0) || rate.Gbps < 0) {
			t.Errorf("%q gave %v", text, rate)
		}
		_, _ = ib.ParsePortState(text)
		_, _ = ib.ParsePhysicalState(text)
	})
}
