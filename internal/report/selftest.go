package report

import (
	"fmt"
	"slices"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/selftest"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// SelfTest is the report of selftest.
type SelfTest struct {
	Envelope
	Version     string                `json:"version"` // of ibdoctor
	Hardware    []TestedNode          `json:"hardware"`
	Comparisons []selftest.Comparison `json:"comparisons"`
	Replies     []selftest.Replies    `json:"replies"`
}

// A TestedNode is a kind of HCA or link partner.
type TestedNode struct {
	DeviceID string `json:"device_id"`
	PSID     string `json:"psid,omitempty"`
	Firmware string `json:"firmware,omitempty"`
}

// NewSelfTest starts the report of a reading.
func NewSelfTest(version string, reading selftest.Reading, comparisons []selftest.Comparison, replies []selftest.Replies) *SelfTest {
	r := &SelfTest{Version: version, Hardware: []TestedNode{}, Comparisons: append([]selftest.Comparison{}, comparisons...), Replies: replies}
	add := func(deviceID uint16, psid, firmware string) {
		if n := (TestedNode{fmt.Sprintf("0x%04x", deviceID), psid, firmware}); !slices.Contains(r.Hardware, n) {
			r.Hardware = append(r.Hardware, n)
		}
	}
	for _, a := range host.WithoutVFs(reading.Facts.Adapters()) {
		add(a.Function.DeviceID.Or(0), a.Device.BoardID.Or(""), a.Device.Firmware.Or(""))
		for _, port := range a.Ports {
			if g := reading.Cables[port.Name].Graph; g != nil {
				if cable, cabled := g.CableAt(g.Sweep.From); cabled {
					partner := g.Node(cable.Far.GUID)
					add(partner.DeviceID, partner.PSID, partner.Firmware)
				}
			}
		}
	}
	return r
}

// Conclude sets the verdict.
func (r *SelfTest) Conclude(e Envelope) {
	r.Envelope = e
	agreeing := slices.DeleteFunc(slices.Clone(r.Comparisons), func(c selftest.Comparison) bool { return c.Outcome != selftest.Agrees })
	r.summarise(fmt.Sprintf("the tools agree with ibdoctor on %d of %s", len(agreeing), words.Count(len(r.Comparisons), "value")))
}

// Redacted returns a copy without the host's name, its devices' names, GUIDs or the tools' messages.
func (r *SelfTest) Redacted() *SelfTest {
	const redacted = "redacted"
	clean := *r
	clean.Comparisons = slices.Clone(r.Comparisons)
	devices := map[string]string{}
	for i := range clean.Comparisons {
		c := &clean.Comparisons[i]
		if devices[c.Device] == "" {
			devices[c.Device] = fmt.Sprintf("hca%d", len(devices))
		}
		if c.Device = devices[c.Device]; c.Private {
			c.Ours, c.Theirs = redacted, redacted
		}
	}
	clean.Envelope = Envelope{
		Schema: r.Schema, Command: r.Command, Status: r.Status, Summary: r.Summary, NotChecked: []finding.NotChecked{},
		Findings: append([]finding.Finding{}, selftest.Judge(clean.Comparisons).Findings...),
	}
	for _, open := range r.NotChecked {
		clean.NotChecked = append(clean.NotChecked, finding.NotChecked{ID: open.ID, Reason: redacted, Essential: open.Essential, NeedsRoot: open.NeedsRoot})
	}
	return &clean
}
