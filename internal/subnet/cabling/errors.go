package cabling

import (
	"fmt"
	"slices"
	"time"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host/health"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// shortestRestart is the least time in which a host goes down and comes back.
const shortestRestart = time.Minute

// restarts is how often a host's link may go down for that. The BIOS, the boot loader and the driver may each train it anew.
var restarts = policy.Limit{Count: 6, Per: 24 * time.Hour}

var errorsRising = finding.Register(finding.Kind{
	ID: "cable-errors-rising", Severity: finding.Warning, Affects: finding.Subnet, Needs: checkGrowth,
	Title:  "errors on the link are rising",
	Why:    "Each lost packet is sent again after a timeout, so jobs slow down long before the link fails.",
	Causes: []finding.Cause{health.BadContact},
})

var (
	farEndRestarted = finding.Cause{Text: "A switch was restarted, or someone moved the cable.", Test: finding.Do("Ask, or read the master's log for the time at which the link went down.")}
	notTheCable     = finding.Cause{Text: "Congestion or a setting, and not the cable: the counter's meaning says which.", Test: watchErrors}
	watchErrors     = finding.Run("See whether they go on rising, best under load.", "sudo ibdoctor fabric --sample 60s")
)

var errorsCounted = finding.Register(finding.Kind{
	ID: "cable-errors-counted", Severity: finding.Note, Affects: finding.Subnet, Needs: finding.CheckCounters,
	Title: "the link has counted errors, which may be old",
	Why:   "Counters hold everything since they were last reset, reboots and repairs included. Only their growth shows a fault.",
	Fix:   []finding.Step{watchErrors},
})

// A period is a time over which counters have been seen to grow.
type period struct {
	span    time.Duration
	words   string
	earlier func(*subnet.End) subnet.Errors
}

func (p *pass) findPeriods() (periods []period) {
	if p.Sweep != nil && p.Sweep.SampleSeconds > 0 {
		span := time.Duration(p.Sweep.SampleSeconds * float64(time.Second))
		periods = append(periods, period{span, "in " + words.Roughly(max(span, time.Second)), func(e *subnet.End) subnet.Errors { return e.EarlierErrors }})
	}
	if span, timed := p.sinceBaseline(); timed {
		periods = append(periods, period{span, "since the baseline, " + words.Roughly(max(span, time.Second)) + " before", func(e *subnet.End) subnet.Errors {
			now, cabled := p.CableAt(e.PortID)
			if was, known := p.baseline.CableAt(e.PortID); known && (!cabled || now.Far.PortID == was.Far.PortID) { // moving a cable counts as errors
				return was.Near.Errors
			}
			return nil
		}})
	}
	return periods
}

// rise is zero for a counter that has fallen: it was reset, and nothing says when or why.
func (t period) rise(e *subnet.End, counter string) uint64 {
	earlier := t.earlier(e)
	if earlier == nil || e.Errors[counter] < earlier[counter] {
		return 0
	}
	return e.Errors[counter] - earlier[counter]
}

// passes counts a period longer than the limit's in proportion, and never scales a shorter one up.
func (t period) passes(limits policy.Limits, counter string, rise uint64) (policy.Limit, bool) {
	limit, limited := limits[counter]
	return limit, limited && float64(rise)*limit.Per.Seconds()/max(t.span, limit.Per).Seconds() > float64(limit.Count)
}

func (p *pass) judgeErrors() {
	for i := range p.Links {
		l := &p.Links[i]
		if len(l.A.Errors)+len(l.B.Errors) == 0 {
			continue
		}
		worst := errorsCounted.New()
		for _, t := range p.periods {
			if f := p.judgeGrowth(l, t); f.Severity.Rank() > worst.Severity.Rank() {
				worst = f
			}
		}
		if worst.Alarms() {
			p.reportCable(l, worst)
			continue
		}
		totals := p.totals(&l.A, &l.B)
		if slices.ContainsFunc(p.periods, func(t period) bool { return p.hostRestarted(l, t) }) {
			totals = slices.Insert(totals, 0, "the host seems to have restarted, since only the switch has counted the loss of the link")
		}
		if at := slices.IndexFunc(p.ofCables[l], finding.Finding.Alarms); at >= 0 {
			p.ofCables[l][at].Seen = slices.Concat(p.ofCables[l][at].Seen, totals)
		} else {
			if worst.Seen = totals; len(p.periods) == 0 {
				worst.Title = "the link has counted errors; --sample shows whether they are old"
			}
			p.reportCable(l, worst)
		}
	}
}

// hostRestarted reports whether only the switch remembers a few losses of a host's link: the host's own counters start again when it boots.
func (p *pass) hostRestarted(l *subnet.Link, t period) bool {
	downs := t.rise(&l.A, ib.LinkDowned)
	_, many := t.passes(policy.Limits{ib.LinkDowned: restarts}, ib.LinkDowned, downs)
	return downs > 0 && !many && t.span >= shortestRestart &&
		!p.IsSwitch(l.B.GUID) && !p.Node(l.B.GUID).StoppedResponding && t.earlier(&l.B) != nil && l.B.Errors != nil && t.rise(&l.B, ib.LinkDowned) == 0
}

// judgeGrowth returns a note if no counter has passed a limit.
func (p *pass) judgeGrowth(l *subnet.Link, t period) finding.Finding {
	f := errorsRising.New()
	f.Severity = finding.Note
	wentDown := t.rise(&l.A, ib.LinkDowned)+t.rise(&l.B, ib.LinkDowned) > 0
	hostRestarted := p.hostRestarted(l, t)
	physical := false
	for _, c := range ib.ErrorCounters() {
		for _, end := range l.Ends() {
			rise := t.rise(end, c.Name)
			if rise == 0 || hostRestarted || wentDown && (c.Physical || c.Name == ib.XmitDiscards) { // losing a link makes those by itself
				continue
			}
			severity := finding.Critical
			limit, passed := t.passes(p.policy.Critical, c.Name, rise)
			if !passed {
				severity = finding.Warning
				limit, passed = t.passes(p.policy.Warn, c.Name, rise)
			}
			if !passed {
				continue
			}
			if severity.Rank() > f.Severity.Rank() {
				f.Severity = severity
			}
			past := ""
			if limit.Count > 0 {
				past = ", past the limit of " + limit.String()
			}
			physical = physical || c.Physical
			f = f.Saw("at %s, %s rose by %d %s%s: %s", p.PortName(end.PortID), c.Name, rise, t.words, past, c.Meaning)
		}
	}
	switch {
	case wentDown:
		f.Title = "the link has gone down meanwhile"
		return f.WithCauses(health.BadContact, farEndRestarted)
	case !physical:
		f.Title = "the link is dropping packets"
		return f.WithCauses(notTheCable)
	}
	return f
}

// totals words the counters of some ends, those that point to the cable first.
func (p *pass) totals(ends ...*subnet.End) (seen []string) {
	for _, physical := range []bool{true, false} {
		for _, c := range ib.ErrorCounters() {
			for _, end := range ends {
				if count := end.Errors[c.Name]; count > 0 && c.Physical == physical {
					seen = append(seen, fmt.Sprintf("at %s, %s is %d%s: %s", p.PortName(end.PortID), c.Name, count, p.trend(end, c), c.Meaning))
				}
			}
		}
	}
	return seen
}

func (p *pass) trend(e *subnet.End, c ib.Counter) string {
	for _, t := range p.periods {
		if rise := t.rise(e, c.Name); rise > 0 {
			return fmt.Sprintf(", up by %d %s", rise, t.words)
		}
	}
	if c.Saturated(e.Errors[c.Name]) {
		return ", which is full"
	}
	return ""
}

// suspicion ranks cables that have only totals.
func suspicion(l *subnet.Link) (physical uint64) {
	for _, c := range ib.ErrorCounters() {
		if c.Physical {
			physical += l.A.Errors[c.Name] + l.B.Errors[c.Name]
		}
	}
	return physical
}
