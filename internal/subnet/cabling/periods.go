package cabling

import (
	"fmt"
	"time"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/subnet/link"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// A period is a time over which the growth of counters can be measured.
type period struct {
	growth   func(*subnet.End, ib.Counter) link.Growth
	describe func(total link.Rise) string
	since    time.Duration // growth that ended earlier has aged out

	// These are only for a period between two readings. The history has many, and has dealt with reboots already.
	earlier func(*subnet.End) subnet.Errors
	span    time.Duration
	longest time.Duration // that can lie between a port's readings
}

func between(earlier func(*subnet.End) subnet.Errors, span, sweeping time.Duration, wording string) period {
	t := period{earlier: earlier, span: span, longest: span + sweeping}
	t.describe = func(link.Rise) string { return fmt.Sprintf(wording, words.Roughly(max(span, time.Second))) }
	t.growth = func(e *subnet.End, c ib.Counter) link.Growth {
		return link.Growth{{To: span, Count: riseSince(earlier(e), e, c)}}
	}
	return t
}

func seconds(count float64) time.Duration { return time.Duration(count * float64(time.Second)) }

func (p *pass) findPeriods() (periods []period) {
	if p.Sweep != nil && p.Sweep.SampleSeconds > 0 {
		sampled := func(e *subnet.End) subnet.Errors { return e.EarlierErrors }
		periods = append(periods, between(sampled, seconds(p.Sweep.SampleSeconds), seconds(max(p.Sweep.Seconds-p.Sweep.SampleSeconds, 0)), "in %s"))
	}
	if span, timed := p.sinceBaseline(); timed && p.sinceEarlier {
		periods = append(periods, between(p.baselineErrors, span, seconds(p.Sweep.Seconds+1), "in the %s since the baseline"))
	}
	if p.history != nil {
		periods = append(periods, period{
			growth: func(e *subnet.End, c ib.Counter) link.Growth { return p.history.Port(e.PortID).Rises[c.Name] },
			describe: func(total link.Rise) string {
				return "in the last " + words.Roughly(max(p.now-total.From, time.Second))
			},
			since: p.now - p.policy.KeepEvents,
		})
	}
	return periods
}

// baselineErrors is nil for a cable that has been moved, since moving it causes errors.
func (p *pass) baselineErrors(e *subnet.End) subnet.Errors {
	now, cabled := p.CableAt(e.PortID)
	switch was, known := p.baseline.CableAt(e.PortID); {
	case !known || cabled && now.Far.PortID != was.Far.PortID:
		return nil
	case cabled && was.Near.State == 0 && was.Near.Errors != nil: // it was carried forward while it was down
		return afterOutage(was, now)
	default:
		return was.Near.Errors
	}
}

// afterOutage adds to an old reading what a link may count as it goes down and comes back, since that has been reported.
func afterOutage(was, now subnet.Cable) subnet.Errors {
	wentDown := now.Near.Errors[ib.LinkDowned] != was.Near.Errors[ib.LinkDowned] || now.Far.Errors[ib.LinkDowned] != was.Far.Errors[ib.LinkDowned]
	allowed := subnet.Errors{}
	for _, c := range ib.ErrorCounters() {
		allowed[c.Name] = min(now.Near.Errors[c.Name], was.Near.Errors[c.Name]+link.TrainingAllowance(c))
		if wentDown && link.RisesWithLinkLoss(c) {
			allowed[c.Name] = now.Near.Errors[c.Name]
		}
	}
	return allowed
}

// riseSince is zero for a counter that has fallen: it was reset at an unknown time.
func riseSince(earlier subnet.Errors, e *subnet.End, c ib.Counter) uint64 {
	rise, reset := link.RiseOf(c, earlier[c.Name], e.Errors[c.Name])
	if earlier == nil || reset {
		return 0
	}
	return rise
}

func (t period) total(e *subnet.End, c ib.Counter) link.Rise { return t.growth(e, c).Total(t.since) }

func (t period) linkLosses(e *subnet.End) uint64 {
	return t.total(e, ib.Counter{Name: ib.LinkDowned, Bits: 8}).Count
}

// judge compares a counter's growth with the limits. Between two readings it also judges the rate.
func (t period) judge(e *subnet.End, c ib.Counter, site policy.Policy) (severity finding.Severity, remark string) {
	severity, remark = t.growth(e, c).Judge(site, c.Name, t.since)
	if severity == finding.Note && t.earlier != nil {
		return link.JudgeRate(site, c.Name, t.total(e, c).Count, t.longest)
	}
	return severity, remark
}
