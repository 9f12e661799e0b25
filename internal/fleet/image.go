package fleet

import (
	"maps"
	"slices"

	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/flash"
	"github.com/ibdoctor/ibdoctor/internal/group"
	"github.com/ibdoctor/ibdoctor/internal/hostlist"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

// A Target is the hosts that have the same HCAs, with the same result for an image.
type Target struct {
	hostlist.Set
	Cards    []string     `json:"cards"`
	Chip     string       `json:"chip,omitempty"`
	PSID     string       `json:"psid,omitempty"`
	Firmware string       `json:"firmware,omitempty"`
	Fit      flash.Fit    `json:"fit"`
	Change   flash.Change `json:"change,omitempty"`
	File     string       `json:"file,omitempty"` // the best for these HCAs, if it fits
}

func (c hca) flashFunction() flash.Function {
	return flash.Function{
		Name: c.name(), Address: c.PCI, Model: c.Model, Driver: c.Driver, Revision: c.Revision,
		BoardID: c.PSID, Running: c.Firmware, Stored: c.Stored,
	}
}

func (h *hardware) flashCards() []flash.Card {
	var functions []flash.Function
	for _, c := range slices.Concat(h.HCAs, h.Idle) {
		if c.Parent == "" {
			functions = append(functions, c.flashFunction())
		}
	}
	return flash.ReportedCards(functions)
}

// Wanted selects the PSIDs in an archive that may match an HCA of the fleet.
func (f *Fleet) Wanted() func(firmware.PSID) bool {
	boards := map[string]flash.Card{}
	seen := map[*hardware]bool{nil: true}
	for _, m := range f.members {
		for _, r := range m.Responses {
			if seen[r.hardware] {
				continue
			}
			seen[r.hardware] = true
			for _, hca := range r.hardware.flashCards() {
				boards[hca.BoardID] = hca
			}
		}
	}
	return flash.Wanted(slices.Collect(maps.Values(boards)))
}

// JudgeImage gives each host the status that fw-check would give there, regardless of
// its health. As in fw-check, an image that fits only some of the HCAs is a warning overall.
func (f *Fleet) JudgeImage(files []flash.File) *Result {
	fits := map[*hardware]*fit{}
	decide := perHost(f.site, func(h *hardware, settings policy.Policy) *hostResult {
		if fits[h] == nil {
			fits[h] = f.fitOf(files, h)
		}
		if len(fits[h].targets) == 0 {
			return &Failure("the report shows no HCA with Mellanox firmware; a VF has no firmware of its own").hostResult
		}
		return new(f.resultOf(verdict.Decide(flash.FitQuestion, fits[h].Result, settings)))
	})
	f.pickWorst(func(r *Response, host string) *hostResult {
		if r.hardware == nil {
			return &r.hostResult
		}
		return decide(r.hardware, host)
	})
	var targets []occurrence[*Target]
	result := f.merge(func(m *Member) hostResult {
		if m.hardware != nil {
			for _, t := range fits[m.hardware].targets {
				targets = append(targets, occurrence[*Target]{m.Host, t})
			}
		}
		return *m.result
	})
	result.Images, result.Targets = report.Listing(flash.Candidates(files)), []Target{}
	for _, g := range groupBy(targets, func(t *Target) *Target { return t }) {
		target := *g.items[0].value
		target.Set = g.Set
		result.Targets = append(result.Targets, target)
	}
	if f.interner.KeepCards {
		result.Cards = f.listCards(func(c *Card, m *Member) { c.Target = fits[m.hardware].targetOf(c.Slot) })
	}
	if slices.ContainsFunc(result.Targets, func(t Target) bool { return t.Fit == flash.Fits }) {
		result.allowForOtherBoards(f.inputVerdict().Status)
	}
	result.Summary = result.summarize(map[verdict.Status]string{
		verdict.Critical: "must not get it", verdict.Unknown: "cannot be confirmed",
		verdict.Warning: "may get it with care", verdict.OK: "may get it",
	})
	return result
}

// A fit is the result of comparing files with one host's HCAs, before any setting is applied.
type fit struct {
	finding.Result
	targets []*Target // none if the host has no HCA with Mellanox firmware
}

// targetOf also finds a card that shares a slot with an equal one, as in a guest. The targets name only the first of those.
func (f *fit) targetOf(s *Slot) *Target {
	for _, name := range s.names() {
		for _, t := range f.targets {
			if slices.Contains(t.Cards, name) {
				return t
			}
		}
	}
	for _, t := range f.targets {
		if s.PSID != "" && t.PSID == s.PSID && t.Firmware == s.Firmware {
			return t
		}
	}
	return nil
}

func (f *Fleet) fitOf(files []flash.File, h *hardware) *fit {
	hcas := h.flashCards()
	if len(hcas) == 0 {
		return &fit{}
	}
	judged := flash.Judge(files, hcas)
	for i, n := range judged.NotChecked {
		if n.ID == flash.CheckPSID && n.Fix != nil { // fw-check's advice names flags that fleet does not have
			judged.NotChecked[i].Fix = []finding.Step{finding.Run("Check the image on that host.", "sudo ibdoctor fw-check IMAGE")}
		}
	}
	key := func(m flash.Match) [4]string {
		return [4]string{m.Card.ChipName(), m.Card.BoardID, m.Card.Running, string(m.Fit)}
	}
	var targets []*Target
	for _, matches := range group.By(judged.Matches, key) {
		first := matches[0]
		t := Target{Chip: first.Card.ChipName(), PSID: first.Card.BoardID, Firmware: first.Card.Running, Fit: first.Fit}
		if first.Fit == flash.Fits {
			t.Change, t.File = first.Change(), first.Candidate.File.Name()
		}
		for _, m := range matches {
			t.Cards = append(t.Cards, m.Card.Name)
		}
		targets = append(targets, intern(f.interner, t))
	}
	return &fit{Result: judged.Result, targets: targets}
}

// allowForOtherBoards lowers the overall status from critical to a warning, for an image that fits some hosts.
func (r *Result) allowForOtherBoards(input verdict.Status) {
	r.Status = input
	for _, h := range r.Hosts {
		if h.Status == verdict.Critical {
			h.Status = verdict.Warning
		}
		r.Status = worse(r.Status, h.Status)
	}
	for i, f := range r.Findings {
		if f.Severity == finding.Critical {
			r.Findings[i].Severity = finding.Warning
		}
	}
}
