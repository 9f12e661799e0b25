package fleet

import (
	"maps"
	"slices"

	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/flash"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

// A Target is the hosts on which the same cards stand alike to an image.
type Target struct {
	Set
	Cards    []string     `json:"cards"`
	Chip     string       `json:"chip,omitempty"`
	PSID     string       `json:"psid,omitempty"`
	Firmware string       `json:"firmware,omitempty"`
	Fit      flash.Fit    `json:"fit"`
	Change   flash.Change `json:"change,omitempty"`
	File     string       `json:"file,omitempty"` // the best for these cards, if it fits
}

func (h *hardware) flashCards() []flash.Card {
	var functions []flash.Function
	for _, c := range slices.Concat(h.Cards, h.Idle) {
		if c.Parent == "" {
			functions = append(functions, flash.Function{
				Name: c.name(), Address: c.PCI, Model: c.Model, Driver: c.Driver, Revision: c.Revision, Board: c.PSID, Running: c.Firmware,
			})
		}
	}
	return flash.ReportedCards(functions)
}

// Wanted picks the boards of an archive that could be some card's in the fleet.
func (f *Fleet) Wanted() func(firmware.PSID) bool {
	boards := map[string]flash.Card{}
	for _, c := range cohortsOf(f.members) {
		for _, card := range c.flashCards() {
			boards[card.Board] = card
		}
	}
	return flash.Wanted(slices.Collect(maps.Values(boards)))
}

// JudgeImage gives each host the status that fw-check would give there, and
// leaves its health aside. The whole is judged as fw-check judges a host with
// many cards: an image that fits only some is a warning.
func (f *Fleet) JudgeImage(files []flash.File) *Result {
	type judged struct {
		hostResult
		targets []*Target
	}
	known := map[*hardware]judged{}
	var targets folder[*Target, *Target]
	result := f.conclude(func(m *member) hostResult {
		if m.hardware == nil {
			return hostResult{status: verdict.Unknown, reason: m.reason}
		}
		j, seen := known[m.hardware]
		if !seen {
			j.hostResult, j.targets = f.judgeCards(files, m.hardware.flashCards())
			known[m.hardware] = j
		}
		for _, t := range j.targets {
			targets.add(t, m.host, t)
		}
		return j.hostResult
	})
	result.Images, result.Targets = report.Listing(flash.Offers(files)), []Target{}
	for _, g := range targets.commonestFirst() {
		target := *g.value
		target.Set = Fold(g.hosts)
		result.Targets = append(result.Targets, target)
	}
	if slices.ContainsFunc(result.Targets, func(t Target) bool { return t.Fit == flash.Fits }) {
		result.allowForOtherBoards(verdict.Decide(fleetQuestion, f.doubts, policy.Policy{}).Status == verdict.Unknown)
	}
	result.Summary = result.census(map[verdict.Status]string{
		verdict.Critical: "must not get it", verdict.Unknown: "cannot be confirmed", verdict.Warning: "may get it with care", verdict.OK: "may get it",
	})
	return result
}

func (f *Fleet) judgeCards(files []flash.File, cards []flash.Card) (hostResult, []*Target) {
	if len(cards) == 0 {
		return hostResult{status: verdict.Unknown, reason: "its report shows no card with Mellanox firmware; a virtual function has none"}, nil
	}
	judged := flash.Judge(files, cards)
	decided := verdict.Decide(flash.FitQuestion, judged.Result, policy.Policy{})
	v := hostResult{status: decided.Status, faults: f.kept.faults(decided.Findings)}
	for _, open := range decided.NotChecked {
		if open.ID == flash.CheckPSID && open.Fix != nil { // fw-check's advice is for its own flags
			open.Fix = []finding.Step{finding.Run("Look on that host.", "sudo ibdoctor fw-check IMAGE")}
		}
		v.open = append(v.open, &open)
	}

	var alike []Target
	for _, m := range judged.Matches {
		t := Target{Chip: m.Card.ChipName(), PSID: m.Card.Board, Firmware: m.Card.Running, Fit: m.Fit}
		if m.Fit == flash.Fits {
			t.Change, t.File = m.Change(), m.Offer.File.Name()
		}
		at := slices.IndexFunc(alike, func(o Target) bool {
			return o.Chip == t.Chip && o.PSID == t.PSID && o.Firmware == t.Firmware && o.Fit == t.Fit
		})
		if at < 0 {
			at, alike = len(alike), append(alike, t)
		}
		alike[at].Cards = append(alike[at].Cards, m.Card.Name)
	}
	var targets []*Target
	for _, t := range alike {
		targets = append(targets, keep(f.kept, t))
	}
	return v, targets
}

// allowForOtherBoards lowers the hosts that must not get the image from critical to a warning for the whole.
func (r *Result) allowForOtherBoards(unanswered bool) {
	r.Status = verdict.OK
	if unanswered {
		r.Status = verdict.Unknown
	}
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
