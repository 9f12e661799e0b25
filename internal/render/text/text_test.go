package text

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/fleet"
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
	for _, view := range []View{{}, {Width: 80}, {Details: true}} {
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
		for _, columns := range []int{40, 80, 132} {
			for line := range strings.Lines(asText(t, View{Width: columns}, tables...)) {
				if width(line) > columns {
					t.Errorf("%d of %d columns: %s", width(line), columns, line)
				}
			}
		}
		if out := asText(t, View{}, tables...); strings.Contains(out, "..") {
			t.Errorf("a table was narrowed in a pipe:\n%s", out)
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

func TestALongRangeIsTruncatedOnATerminal(t *testing.T) {
	hosts := "n[" + strings.Repeat("1,", 499) + "999]"
	silent := finding.NotChecked{ID: fleet.CheckHost, Subjects: []finding.Subject{finding.Named(hosts)}}
	r := &fleet.Result{NotChecked: []fleet.NotChecked{{NotChecked: silent, Count: 500}}}
	short, whole := asText(t, View{Width: 80}, r), asText(t, View{Width: 80, Details: true}, r)
	if !strings.Contains(short, " ... (500)\n") || !strings.Contains(short, "--all") {
		t.Errorf("got:\n%s", short)
	}
	if !strings.Contains(strings.Join(strings.Fields(whole), ""), hosts+"(500)") || strings.Contains(whole, "--all") {
		t.Errorf("with --all, got:\n%s", whole)
	}
	if long := regexp.MustCompile(`.{81}`).FindString(short + whole); long != "" {
		t.Errorf("a line is too long: %s", long)
	}
	if long := regexp.MustCompile(`.{41}`).FindString(asText(t, View{Width: 40}, r)); long != "" {
		t.Errorf("a line is too long for a narrow terminal: %s", long)
	}
}

func TestBriefShowsTheEventsOfAWatch(t *testing.T) {
	r := &report.SMs{
		Envelope: report.Envelope{
			Status:   verdict.Warning,
			Findings: []finding.Finding{{ID: "some-fault", Severity: finding.Warning, Title: "a fault"}},
		},
		Events: []report.Event{
			{Kind: report.Handover, Subject: "mlx5_0:1", Text: "b is now master"},
			{Kind: report.EventKind(finding.Warning), ID: "some-fault", Text: "a fault"},
		},
	}
	var out strings.Builder
	const want = "warning\tsome-fault\t-\ta fault\nhandover\t-\tmlx5_0:1\tb is now master\nwarning: some-fault\n"
	if err := Brief(&out, r, View{}); err != nil || out.String() != want {
		t.Errorf("got %q, %v", &out, err)
	}
}
