package fleet

import (
	"maps"
	"slices"

	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/flash"
	"github.com/ibdoctor/ibdoctor/internal/fleet/hostlist"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

// A Target is the hosts on which the same cards stand alike to an image.
type Target struct {
	hostlist.Set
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
	seen := map[*hardware]bool{nil: true}
	for _, m := range f.members {
		for _, a := range m.Responses {
			if seen[a.hardware] {
				continue
			}
			seen[a.hardware] = true
			for _, card := range a.hardware.flashCards() {
				boards[card.Board] = card
			}
		}
	}
	return flash.Wanted(slices.Collect(maps.Values(boards)))
}

// JudgeImage gives each host the status that fw-check would give there, and
// leaves its health aside. The whole is judged as fw-check judges a host with
// many cards: an image that fits only some is a warning.
func (f *Fleet) JudgeImage(files []flash.File) *Result {
	fits := map[*hardware]*fit{}
	decide := perHost(f.site, func(h *hardware, settings policy.Policy) *hostResult {
		if fits[h] == nil {
			fits[h] = f.fitOf(files, h)
		}
		return f.decideFit(fits[h], settings)
	})
	f.settle(func(a *Response, host string) *hostResult {
		if a.hardware == nil {
			return &a.hostResult
		}
		return decide(a.hardware, host)
	})
	var targets folder[*Target, *Target]
	result := f.conclude(func(m *Member) hostResult {
		if m.hardware != nil {
			for _, t := range fits[m.hardware].targets {
				targets.add(t, m.Host, t)
			}
		}
		return *m.result
	})
	result.Images, result.Targets = report.Listing(flash.Offers(files)), []Target{}
	for _, g := range targets.commonestFirst() {
		target := *g.value
		target.Set = hostlist.Fold(g.hosts)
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

// A fit is how some files stand to one host's cards, before any setting is applied.
type fit struct {
	finding.Result
	targets []*Target
	noCard  bool
}

func (f *Fleet) decideFit(judged *fit, settings policy.Policy) *hostResult {
	if judged.noCard {
		return &Failure("its report shows no card with Mellanox firmware; a virtual function has none").hostResult
	}
	return new(f.resultOf(verdict.Decide(flash.FitQuestion, judged.Result, settings)))
}

func (f *Fleet) fitOf(files []flash.File, h *hardware) *fit {
	cards := h.flashCards()
	if len(cards) == 0 {
		return &fit{noCard: true}
	}
	judged := flash.Judge(files, cards)
	for i, open := range judged.NotChecked {
		if open.ID == flash.CheckPSID && open.Fix != nil { // fw-check's advice is for its own flags
			judged.NotChecked[i].Fix = []finding.Step{finding.Run("Look on that host.", "sudo ibdoctor fw-check IMAGE")}
		}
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
	return &fit{Result: judged.Result, targets: targets}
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
