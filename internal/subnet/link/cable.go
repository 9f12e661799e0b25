package link

import (
	"fmt"
	"slices"
	"time"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/group"
)

// An End is one end of a cable, with the name by which findings refer to it.
type End struct {
	Name string
	Physical
	Past *Past // nil without a history
}

// A Past is what a history says of one end.
type Past struct {
	Episode *Episode // nil if it has had none lately
	Now     time.Duration
}

// A Cable is what the registers show of both ends of a link. An end that was not read has only its name.
type Cable [2]End

// At says at which end some lines of evidence were seen.
func (e End) At(lines ...string) (located []string) {
	for _, line := range lines {
		located = append(located, "at "+e.Name+", "+line)
	}
	return located
}

// Judge returns one finding for the cable, of the kind [HighBER] or [ModuleOutOfRange].
// A module's fault is the cause of a high BER, and is reported alone if the BER is fine or ignored.
func (c Cable) Judge(ignoresBER bool) (f finding.Finding, found bool) {
	ber, poor := c.judgeBER()
	module, faulty := c.judgeModules()
	switch {
	case !faulty:
		return ber, poor
	case !poor || !ber.Alarms() || ignoresBER:
		return module, true
	}
	ber.Seen, ber.Causes, ber.Fix = group.Unique(slices.Concat(ber.Seen, module.Seen)), module.Causes, module.Fix
	return ber, true
}

// judgeBER takes the causes from the worse end.
func (c Cable) judgeBER() (f finding.Finding, poor bool) {
	var seen []string
	for i, end := range c {
		found, worthShowing := end.judgeBER()
		if !worthShowing {
			continue
		}
		seen = append(seen, end.At(found.Seen...)...)
		if !poor || found.Severity.Rank() > f.Severity.Rank() {
			f, poor = found.WithCauses(), true
			if f.Alarms() {
				f = f.WithCauses(c.Blame(i)...)
			}
		}
	}
	f.Seen = seen
	return f, poor
}

func (e End) judgeBER() (f finding.Finding, poor bool) {
	hasEpisode := e.Past != nil && e.Past.Episode.Alarms()
	isNotable := e.BER.Severity(e.FEC) != "" || e.RecentBER.IsNotable()
	// The firmware also complains of a healthy link that has just come up, so only a BER can confirm its opinion.
	if !hasEpisode && !isNotable && (e.BER.Raw == nil || !e.Status.IsPoorSignal()) {
		return f, false
	}
	if e.Past == nil {
		f, poor = e.JudgeBER()
	} else {
		f, poor = e.judgeBERWith(e.Past.Episode, e.Past.Now)
	}
	return f, poor && (isNotable || f.Alarms())
}

// judgeModules gives one finding for both ends, since a weak laser shows at both.
func (c Cable) judgeModules() (f finding.Finding, faulty bool) {
	var seen []string
	var causes []finding.Cause
	for i, end := range c {
		found, outOfRange := end.JudgeModule()
		if !outOfRange {
			continue
		}
		if seen = append(seen, end.At(found.Seen...)...); end.Module.RxDBm.isDim() {
			causes = append(c.Blame(i), causes...)
		} else {
			causes = append(causes, c.Blame(i)...)
		}
		if faulty && found.Title != f.Title {
			found.Title = ModuleOutOfRange.Title
		}
		f, faulty = found, true
	}
	var distinct []finding.Cause
	for _, samePart := range group.By(causes, func(cause finding.Cause) finding.Step { return cause.Test }) {
		distinct = append(distinct, samePart[0])
	}
	f = f.WithCauses(distinct...)
	f.Seen = seen
	return f, faulty
}

// Evidence gives the firmware's complaints, the light levels, and what a return form asks for.
// If the light is dim in only one direction, it leaves out the other.
func (c Cable) Evidence() (seen []string) {
	for i, end := range c {
		if end.Status.IsFault() {
			seen = append(seen, end.At(end.Status.String())...)
		}
		onlyOtherIsDim := c[1-i].Module.RxDBm.isDim() && !end.Module.RxDBm.isDim()
		if rx, tx := end.Module.RxDBm, c[1-i].Module.TxDBm; len(rx.Values) > 0 && !onlyOtherIsDim {
			light := "the Rx power is " + rx.Describe("dBm")
			if len(tx.Values) > 0 {
				light += ", and the other end sends " + tx.List()
			}
			seen = append(seen, end.At(light)...)
		}
	}
	return slices.Concat(seen, c[0].At(c[0].Module.Identity()...), c[1].At(c[1].Module.Identity()...))
}

// Rating is the lower of the speeds that the two ends say the cable is rated for. It is empty if neither does.
func (c Cable) Rating() ib.Speed {
	if a, b := c[0].Rating().Speed, c[1].Rating().Speed; a != "" && !b.Below(a) {
		return a
	}
	return c[1].Rating().Speed
}

// HoldsBack reports whether a link runs as fast as its cable is rated for, and its ends could run faster.
func (c Cable) HoldsBack(t Training) bool {
	return c.Rating() == t.Rate.Speed && t.Rate.Speed.Below(t.Enabled.Speed) && t.Rate.Lanes == t.Enabled.Lanes
}

// ExplainRate decides, for the finding of a slow link, between a cable that is rated too low and one that is faulty.
func (c Cable) ExplainRate(f finding.Finding, t Training) finding.Finding {
	switch {
	case c.Rating() == "":
		return f
	case f.Alarms() && c.HoldsBack(t):
		replace := fmt.Sprintf("Replace it with one for %s, which interrupts the link. Transceivers must be rated for that at both ends.", t.Enabled.Speed)
		f = f.WithCauses(finding.Cause{Text: SlowCable.Text, Test: finding.Do(replace)})
	case f.Alarms() && t.BelowEnabled():
		f = f.WithCauses(c.Blame(c.Worse())...)
	}
	return f.Saw("the cable is rated for at most %s", c.Rating())
}

// Worse is the index of the end that has the higher raw BER.
func (c Cable) Worse() int {
	if or(c[1].BER.Raw, 0) > or(c[0].BER.Raw, 0) {
		return 1
	}
	return 0
}
