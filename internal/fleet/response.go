package fleet

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// A Response is what fleet keeps of one host's report, or of its failure to send one.
type Response struct {
	hostResult // as the host reported it

	Name     string    // the host name in the report
	GUID     ib.GUID   // of its first HCA; distinguishes hosts that have the same name
	hardware *hardware // nil if there was no usable report
	cards    []card    // only with [Interner.KeepCards]
}

// Failure returns the response of a host that sent no usable report.
func Failure(reason string) *Response {
	return &Response{hostResult: hostResult{status: verdict.Unknown, reason: reason}}
}

// severityOrder ranks critical above unknown, unlike the exit codes, because a known fault is more urgent.
var severityOrder = []verdict.Status{verdict.OK, verdict.Warning, verdict.Unknown, verdict.Critical}

func rank(s verdict.Status) int { return slices.Index(severityOrder, s) }

func worse(a, b verdict.Status) verdict.Status { return severityOrder[max(rank(a), rank(b))] }

// ErrOversized is for a report that is far larger than that of any real host.
var ErrOversized = errors.New("the report is over the size limit of 8 MiB, 100,000 values and 512 HCAs and ports; run ibdoctor on that host")

// maxParts limits the HCAs and ports of one host, apart from VFs.
const maxParts = 512

// Summarize keeps what is needed to compare and to fold a report.
func (in *Interner) Summarize(d Document) (*Response, error) {
	d.Findings = append(d.Findings, restore(d.Unchanged)...)
	h := hardwareOf(d)
	switch {
	case d.Schema < 1, rank(d.Status) < 0,
		slices.ContainsFunc(d.Findings, func(f finding.Finding) bool { return f.Severity.Rank() < 0 }):
		return nil, errors.New("the report has no valid schema, status or severity")
	case h.parts() > maxParts:
		return nil, ErrOversized
	}
	r := &Response{hardware: intern(in, h)}
	if len(d.Adapters) > 0 {
		r.GUID = d.Adapters[0].NodeGUID
	}
	if in.KeepCards {
		r.cards = in.cardsOf(d)
	}
	r.status = d.Status
	for i, f := range d.Findings {
		if !f.Alarms() { // most hosts have notes, each with its own numbers, which would keep them from being merged
			d.Findings[i].Seen = nil
		}
	}
	r.faults = in.faults(d.Findings)
	r.ignored = in.faults(restore(d.Ignored))
	r.notChecked = in.notChecked(withEssentials(d))
	if d.Status != verdict.Unknown && rank(d.Status) > rank(verdictOn(d.Findings, policy.Policy{}).Status) {
		r.reason = "the report says " + string(d.Status) + ", but gives no reason"
	}
	return r, nil
}

// withEssentials marks the not-checked entries that make a host unknown. The first release did not mark them.
func withEssentials(d Document) []finding.NotChecked {
	for i := range d.NotChecked {
		n := &d.NotChecked[i]
		n.Subjects = nil // so that hosts with different ports can be merged
		n.Essential = n.Essential || n.Required || strings.HasSuffix(n.Reason, "soon after boot")
	}
	if d.Status != verdict.Unknown || slices.ContainsFunc(d.NotChecked, func(n finding.NotChecked) bool { return n.Essential }) {
		return d.NotChecked
	}
	return append(d.NotChecked, finding.NotChecked{ID: CheckHost, Reason: guessWhyUnknown(d), Essential: true})
}

func guessWhyUnknown(d Document) string {
	const reason = "the report says unknown"
	at := slices.IndexFunc(d.Findings, func(f finding.Finding) bool { return f.ID == "no-adapter" })
	if at >= 0 {
		return reason + ": " + words.Excerpt(d.Findings[at].Title)
	}
	var unchecked []string
	for _, n := range d.NotChecked {
		unchecked = append(unchecked, string(n.ID))
	}
	unchecked = slices.Compact(unchecked)
	switch len(unchecked) {
	case 0:
		return reason + ", but gives no reason"
	case 1:
		return reason + ": " + words.Excerpt(d.NotChecked[0].Reason)
	}
	return reason + "; not checked: " + words.Excerpt(strings.Join(unchecked, ", "))
}

// restore makes whole findings of those that a report only mentions, with the registered text for their ids.
func restore(mentions []report.Mention) (findings []finding.Finding) {
	for _, m := range mentions {
		f := finding.KindOf(m.ID).On(finding.Named(m.Subject))
		f.Severity, f.Title, f.Affects = m.Severity, m.Title, cmp.Or(f.Affects, finding.Host)
		findings = append(findings, f)
	}
	return findings
}

// HasReport is false if the host sent no usable report.
func (r *Response) HasReport() bool { return r.hardware != nil }

// Reason says why the host is unknown, or has a status that no finding explains.
func (r *Response) Reason() string { return r.reason }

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
	GPUDirect  *report.GPUDirect    `json:"gpudirect"`
}

type adapter struct {
	hca
	Role     host.Role `json:"role"`
	Software bool      `json:"software"`
	NodeGUID ib.GUID   `json:"node_guid"`

	// These are only for the list of cards, and make no host differ from another.
	SystemGUID ib.GUID `json:"system_guid"`
	VPD        struct {
		PartNumber string `json:"part_number"`
		Serial     string `json:"serial"`
	} `json:"label"`
	Unreadable struct {
		VPD string `json:"label"`
	} `json:"unreadable"`
}

// DocumentOf returns what decoding the JSON of a report would give.
func DocumentOf(r *report.Host) Document {
	d := Document{
		Schema: r.Schema, Command: r.Command, Host: r.Host, Status: r.Status,
		Findings: r.Findings, NotChecked: r.NotChecked, Ignored: r.Ignored, Unchanged: r.Unchanged, Adapters: []adapter{},
		GPUDirect: r.GPUDirect,
	}
	for _, a := range r.Adapters {
		c := hca{a.Name, a.PCI, a.Parent, a.Model, a.Driver, a.PSID, a.Firmware, a.Stored, a.Hardware, orZero(a.PCIe), []port{}}
		for _, p := range a.Ports {
			var interfaces []networkInterface
			for _, i := range p.Interfaces {
				interfaces = append(interfaces, networkInterface{i.State, i.Mode, i.MTU, i.PKey})
			}
			c.Ports = append(c.Ports, port{
				Number: p.Number, State: p.State, LinkLayer: p.LinkLayer,
				RateGbps: orZero(p.RateGbps), LID: orZero(p.LID), SMLID: orZero(p.SMLID), SMGUID: orZero(p.SMGUID),
				Interfaces: interfaces, GIDIndex: p.GIDIndex, QoS: p.QoS,
			})
		}
		decoded := adapter{
			hca: c, Role: a.Role, Software: a.Software, NodeGUID: orZero(a.NodeGUID), SystemGUID: orZero(a.SystemGUID),
		}
		vpd := orZero(a.VPD)
		decoded.VPD.PartNumber, decoded.VPD.Serial, decoded.Unreadable.VPD = vpd.PartNumber, vpd.Serial, a.Unreadable["label"]
		d.Adapters = append(d.Adapters, decoded)
	}
	return d
}

func orZero[T any](p *T) T { return *cmp.Or(p, new(T)) }
