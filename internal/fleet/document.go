package fleet

import (
	"cmp"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

// A Document is the part of a report that fleet reads. It has only the keys that are needed,
// so the others can change freely and cost little to decode.
type Document struct {
	Schema     int                  `json:"schema"`
	Snapshot   int                  `json:"ibdoctor_snapshot"`
	Command    string               `json:"command"`
	Host       string               `json:"host"`
	Status     verdict.Status       `json:"status"`
	Findings   []finding.Finding    `json:"findings"`
	NotChecked []finding.NotChecked `json:"not_checked"`
	Ignored    []report.Mention     `json:"ignored"`
	Unchanged  []report.Mention     `json:"unchanged"` // the findings that check --changes has already reported
	Adapters   []adapter            `json:"adapters"`
}

type adapter struct {
	hca
	Role     host.Role `json:"role"`
	Software bool      `json:"software"`
	NodeGUID ib.GUID   `json:"node_guid"`
}

// DocumentOf returns what decoding the JSON of a report would give.
func DocumentOf(r *report.Host) Document {
	d := Document{
		Schema: r.Schema, Command: r.Command, Host: r.Host, Status: r.Status,
		Findings: r.Findings, NotChecked: r.NotChecked, Ignored: r.Ignored, Unchanged: r.Unchanged, Adapters: []adapter{},
	}
	for _, a := range r.Adapters {
		c := hca{a.Name, a.PCI, a.Parent, a.Model, a.Driver, a.PSID, a.Firmware, a.Hardware, orZero(a.PCIe), []port{}}
		for _, p := range a.Ports {
			c.Ports = append(c.Ports, port{
				Number: p.Number, State: p.State, LinkLayer: p.LinkLayer,
				RateGbps: orZero(p.RateGbps), LID: orZero(p.LID), SMLID: orZero(p.SMLID), SMGUID: orZero(p.SMGUID),
			})
		}
		d.Adapters = append(d.Adapters, adapter{c, a.Role, a.Software, orZero(a.NodeGUID)})
	}
	return d
}

func orZero[T any](p *T) T { return *cmp.Or(p, new(T)) }
