package text

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"

	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/render"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

const hostile = "a\x1b[2J\r\nok:\u009b\u202e\x7f\xff"

// reportsOf returns a report of each kind for one host, with the text in every field that a device or a file can fill.
func reportsOf(text string) []report.Report {
	var result finding.Result
	result.Findings = []finding.Finding{{
		ID: "some-fault", Severity: finding.Critical, Subject: finding.Named(text), Title: text, Seen: []string{text}, Why: text,
		Causes: []string{text}, Fix: []finding.Step{finding.Run(text, text)},
	}}
	result.Skip("ports", finding.Named(text), text)
	e := report.New("status", text, verdict.Decide(verdict.Question{}, result, policy.Policy{}))
	e.Summary = text
	adapter := report.Adapter{
		Name: text, Model: text, Driver: text, PSID: text, Firmware: text, Description: text,
		Ports: []report.Port{{State: "Down", PhysicalState: text, Interface: text, Peer: &report.Peer{Description: text}}},
	}
	slot := report.Slot{Name: text, Product: text, Path: []report.Hop{{Errors: &hw.AER{Latched: []string{text}}}}}
	return []report.Report{
		&report.Host{Envelope: e, Adapters: []report.Adapter{adapter}},
		&report.SMs{Envelope: e, Subnets: []report.Subnet{{Ports: []string{text}, SMs: []report.SM{{Description: text}}}}},
		&report.PCI{Envelope: e, Machine: &hw.Machine{Model: text}, Slots: []report.Slot{slot}},
		&report.Counters{Envelope: e, Ports: []report.PortCounters{{Port: text, Values: map[string]uint64{text: 1}}}},
		&report.Firmware{Envelope: e, Images: []report.Image{{File: text, PartNumber: text, Description: text, Intact: new(true)}}},
	}
}

func asText(t *testing.T, view View, reports ...report.Report) string {
	t.Helper()
	var out strings.Builder
	for _, r := range reports {
		if err := Write(&out, r, view); err != nil {
			t.Fatal(err)
		}
	}
	return out.String()
}

func hasControl(s string) bool {
	return strings.ContainsFunc(s, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) })
}

func TestHostileTextStaysText(t *testing.T) {
	for _, view := range []View{{}, {Details: true}} {
		if out := asText(t, view, reportsOf(hostile)...); hasControl(out) || strings.Contains(out, "\nok:") || !strings.Contains(out, `a\x1b[2J`) {
			t.Errorf("%+v: got %q", view, out)
		}
	}
	var out strings.Builder
	var back struct{ Host string }
	if err := render.JSON(&out, reportsOf(hostile)[0]); err != nil {
		t.Fatal(err)
	}
	err := json.Unmarshal([]byte(out.String()), &back)
	if hasControl(out.String()) || strings.Count(out.String(), "\n") != 1 || back.Host != strings.ToValidUTF8(hostile, "\ufffd") {
		t.Errorf("got %q, %v", out.String(), err)
	}
}

func TestTablesFitThePage(t *testing.T) {
	for _, cell := range []string{strings.Repeat("x", 200), strings.Repeat("节点", 40), "mlx5_bond_10"} {
		tables := reportsOf(cell)[:2]
		for _, r := range tables {
			*r.Common() = report.Envelope{}
		}
		for line := range strings.Lines(asText(t, View{}, tables...)) {
			if width(line) > pageWidth {
				t.Errorf("%d columns: %s", width(line), line)
			}
		}
	}
}

func TestColourChangesNothingElse(t *testing.T) {
	reports := reportsOf("mlx5_0")
	coloured := asText(t, View{Colour: true}, reports...)
	stripped := coloured
	for _, s := range []style{"0", bold, red, green, yellow, cyan} {
		stripped = strings.ReplaceAll(stripped, "\x1b["+string(s)+"m", "")
	}
	if plain := asText(t, View{}, reports...); stripped != plain || coloured == plain {
		t.Errorf("got %q\nand %q", coloured, plain)
	}
}

func TestTrafficIsInBytesAndRatesInBits(t *testing.T) {
	port := report.PortCounters{Values: map[string]uint64{"port_xmit_data": 322333200, "port_rcv_data": 1<<32 - 1}, Saturated: []string{"port_rcv_data"}}
	if sent, received := traffic(port, "port_xmit_data"), traffic(port, "port_rcv_data"); sent != "1.29 GB" || received != ">=17.2 GB" {
		t.Errorf("totals: %s and %s", sent, received)
	}
	port.Seconds, port.Growth = 2, map[string]uint64{"port_xmit_data": 12_500_000_000}
	if sent, received := traffic(port, "port_xmit_data"), traffic(port, "port_rcv_data"); sent != "200 Gb/s" || received != unknown {
		t.Errorf("rates: %s and %s", sent, received)
	}
}
