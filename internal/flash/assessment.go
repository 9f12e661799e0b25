package flash

import (
	"slices"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/group"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// An Assessment says whether files may go on cards. It raises no alarm only for
// exactly one intact file that mstflint can burn, with the PSID of every card.
type Assessment struct {
	finding.Result
	Offers  []Offer
	Matches []Match // one for each card
}

// Judge compares at least one file with the cards.
func Judge(files []File, cards []Card) Assessment {
	v := Assessment{Offers: Offers(files)}
	for _, card := range cards {
		v.Matches = append(v.Matches, bestFor(card, v.Offers))
	}
	fitting := v.matching(func(f Fit) bool { return f == Fits })
	open := v.matching(Fit.Open)

	// With something better at hand, a bad file is only what not to choose.
	hopeful := len(fitting)+len(open) > 0 || len(cards) == 0 && slices.ContainsFunc(v.Offers, Offer.sound)
	v.judgeFiles(len(files) > 1 && hopeful)
	if len(cards) == 0 && hopeful {
		v.cannotConfirm(CheckPSID, "", "there is no card with Mellanox firmware to compare with; a virtual function has none",
			finding.Do("Run this on the card's host, or give its PSID with --psid."))
	}
	for _, m := range open {
		v.leaveOpen(m, fitting)
	}
	v.judgeMismatches(fitting, hopeful, len(files) > 1)
	v.judgeChoice(fitting, len(files) > 1)
	groups := byOffer(fitting)
	for _, group := range groups {
		v.caution(group)
	}
	if len(files) == 1 { // the choice among several has the same steps
		v.judgeBurnable(groups)
		v.checkName(bestOf(v.Matches, v.Offers[0]))
	}
	v.noteCards(cards)
	if len(cards) > 0 && len(open) == 0 {
		v.Complete(CheckPSID)
	}
	return v
}

// Steps says how to flash. It is for a verdict whose status is ok.
func (v *Assessment) Steps() []finding.Step { return steps(v.Matches) }

func bestOf(matches []Match, fallback Offer) Offer {
	if len(matches) == 0 {
		return fallback
	}
	return slices.MinFunc(matches, func(a, b Match) int { return a.Fit.rank() - b.Fit.rank() }).Offer
}

func (o Offer) sound() bool { return o.File.Err == nil && len(o.damage()) == 0 }

// FitOf is the best that an offer does on any card, or empty if there is none.
func (v *Assessment) FitOf(o Offer) (best Fit) {
	for _, m := range v.Matches {
		if fit := o.fit(m.Card); best == "" || fit.rank() < best.rank() {
			best = fit
		}
	}
	return best
}

func (v *Assessment) matching(test func(Fit) bool) []Match {
	return slices.DeleteFunc(slices.Clone(v.Matches), func(m Match) bool { return !test(m.Fit) })
}

// byOffer groups the cards that would get the same image, in order.
func byOffer(matches []Match) [][]Match {
	return group.By(matches, func(m Match) Offer { return m.Offer })
}

func namesIn(matches []Match) string {
	return words.Names(matches, mostNamed, func(m Match) string { return m.Card.Name })
}

func (v *Assessment) report(f finding.Finding, subject string) {
	f.Subject = finding.Named(subject)
	v.Report(f)
}

func (v *Assessment) cannotConfirm(check finding.Check, subject, reason string, fix ...finding.Step) {
	v.Fail(check, finding.Named(subject), reason, fix...)
}

func asNote(f finding.Finding) finding.Finding {
	f.Severity = finding.Note
	return f
}

// judgeFiles reports the files that are damaged or are no firmware.
func (v *Assessment) judgeFiles(passedOver bool) {
	for _, o := range v.Offers {
		if o.File.Err == nil {
			v.Complete(checkImage)
		}
		switch damage := o.damage(); {
		case o.File.Err != nil && o.File.Found && passedOver:
			v.Skip(checkImage, finding.Named(o.File.Name()), o.File.Err.Error())
		case o.File.Err != nil:
			v.cannotConfirm(checkImage, o.File.Name(), o.File.Err.Error())
		case len(damage) > 0:
			const mostShown = 5
			f := imageDamaged.New()
			if o.listed != "" {
				f = f.Saw("the archive's image for %s:", o.listed)
			}
			for _, d := range damage[:min(len(damage), mostShown)] {
				f = f.Saw("%s", d)
			}
			if passedOver {
				f = asNote(f)
			}
			v.report(f, o.File.Name())
		}
	}
}

func (v *Assessment) judgeChoice(fitting []Match, severalFiles bool) {
	ambiguous := slices.ContainsFunc(fitting, func(m Match) bool {
		// A tool picks from an archive by the PSID in its list, whatever the image holds.
		return slices.ContainsFunc(v.Offers, func(o Offer) bool {
			return o != m.Offer && (o.fit(m.Card) == Fits || string(o.listed) == m.Card.Board)
		})
	})
	if len(fitting) == 0 || !severalFiles && !ambiguous {
		return
	}
	f := severalImages.New()
	f.Fix = nil
	for _, group := range byOffer(fitting) {
		chosen := group[0].Offer
		f = f.Saw("%s fits %s, and is the newest that does: %s", chosen.File.Name(), namesIn(group), chosen.Image.Version)
		steps, file := preparation(chosen)
		f.Fix = append(f.Fix, steps...)
		f.Fix = append(f.Fix, finding.Run("Check the chosen file alone.", group[0].Card.recheck(file)))
	}
	if !severalFiles {
		f.Fix = []finding.Step{finding.Do("The archive has more than one for the card, so choose with care when the burning tool asks.")}
	}
	if unserved := v.matching(func(f Fit) bool { return f != Fits && !f.Open() }); len(unserved) > 0 {
		f = f.Saw("none of them may go on %s", namesIn(unserved))
	}
	v.report(f, "")
}
