package health

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ibdoctor/ibdoctor/internal/alarm"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/host/history"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// Track records a verdict's alarms in the history, and clears those whose checks have passed.
func Track(site Site, facts *host.Facts, v verdict.Verdict) {
	p := newPass(site, facts, nil)
	var entries alarm.List
	for _, f := range v.Findings {
		if f.Alarms() && v.Raised(f) || changeRules.Has(f.ID) {
			entries = append(entries, p.toAlarm(f, v))
		}
	}
	booting := slices.ContainsFunc(v.NotChecked, func(open finding.NotChecked) bool { return open.Booting })
	if v.Status == verdict.Unknown && !booting {
		entries = append(entries, alarm.NoVerdict)
	}
	site.History.Track(entries, func(stored alarm.Alarm) bool {
		if stored.ID == alarm.NoVerdict.ID {
			return !booting
		}
		return v.Passed(p.earlier(stored))
	})
}

// IsTracked reports whether --changes prints a finding when it is new.
func IsTracked(f finding.Finding) bool { return f.Alarms() || changeRules.Has(f.ID) }

// Cleared is [alarm.List.Cleared], without those that only another caller's expectations raise.
func Cleared(state *history.State, keep time.Duration) alarm.List {
	return slices.DeleteFunc(state.Alarms.Cleared(keep), func(a alarm.Alarm) bool { return !a.Reported && expectationRules.Has(a.ID) })
}

func (p *pass) toAlarm(f finding.Finding, v verdict.Verdict) alarm.Alarm {
	stored := alarm.Alarm{ID: f.ID, Subject: f.Subject.Name, Place: stableKey(f.Subject), Severity: f.Severity, Title: f.Title}
	stored.Affects, stored.Keep = f.Affects, p.Policy.KeepEvents
	if !f.Alarms() {
		stored.Place += " " + f.Seen[0] // each change is reported separately
	}
	// A counter's alarm always needs its check, since a saturated counter hides all later errors.
	needs := f.Kind().Needs
	stored.WithoutCheck = needs != finding.CheckCounters && !v.Covered(needs, f.Subject)
	return stored
}

// stableKey names an adapter or a port in a way that survives a rename and the loss of its driver.
func stableKey(subject finding.Subject) string {
	switch {
	case subject.PCI == "":
		return subject.Name
	case subject.Class == finding.Port:
		return subject.PCI + ":" + strconv.Itoa(int(subject.Port))
	}
	return subject.PCI
}

// RestoreDrains adds the alarms of a drain reason to a history that does not have them.
func RestoreDrains(state *history.State, drains []finding.Drain) {
	for _, drain := range drains {
		place := drain.Subject
		if drain.PCI != "" {
			adapter, _, _ := strings.Cut(drain.Subject, ":")
			place = string(drain.PCI) + strings.TrimPrefix(drain.Subject, adapter)
		}
		state.Restore(alarm.Alarm{
			ID: drain.ID, Subject: drain.Subject, Place: place,
			Severity: finding.Critical, Affects: finding.Host, Title: finding.KindOf(drain.ID).Title,
		})
	}
}

// addEarlierAlarms passes on the stored alarms that have not cleared. It leaves out one that
// has not been raised for longer than events are kept, unless it is lasting or the host is drained for it.
func (p *pass) addEarlierAlarms() {
	for _, stored := range p.History.Alarms {
		drained := slices.ContainsFunc(p.Drains, func(d finding.Drain) bool { return d.ID == stored.ID })
		recent := stored.Seen >= p.History.Horizon(p.Policy.KeepEvents)
		if stored.Cleared != nil || stored.Severity == finding.Note || stored.ID == alarm.NoVerdict.ID || !recent && !drained && !p.isLasting(stored) {
			continue
		}
		earlier := p.earlier(stored)
		listed := slices.ContainsFunc(p.Earlier, func(other finding.Earlier) bool { return other.SameAs(earlier.Finding) })
		if (p.isChosen(earlier.Subject.Adapter) || p.wholeHost()) && !listed {
			p.Earlier = append(p.Earlier, earlier)
		}
	}
}

// isLasting reports whether an alarm is of a critical fault that time does not end. One in root's history
// still expires for other users, who could never make its check.
func (p *pass) isLasting(stored alarm.Alarm) bool {
	isEvent := growthRules.Has(stored.ID) || finding.KindOf(stored.ID).Needs == finding.CheckLog
	return stored.Severity == finding.Critical && !isEvent && p.History != p.RootHistory
}

// earlier gives a stored alarm its present subject, and the checks that can clear it.
func (p *pass) earlier(stored alarm.Alarm) finding.Earlier {
	subject, present := p.subjectAt(stored.Place)
	if !present && !stored.Restored { // without the history, nothing shows whether another adapter has taken the name
		subject, present = p.subjectAt(stored.Subject)
	}
	kind := finding.KindOf(stored.ID)
	f := kind.On(subject)
	f.Severity, f.Affects, f.Title = stored.Severity, cmp.Or(stored.Affects, f.Affects), stored.Title
	earlier := finding.Earlier{Finding: f, Needs: []finding.Check{finding.CheckPorts}}
	earlier.Accept = acceptStep("If it has been repaired, accept the host as it is.")
	if !stored.WithoutCheck && kind.Needs != "" {
		earlier.Needs = append(earlier.Needs, kind.Needs)
	}
	hasOwnDownRule := kind == linkDown || kind == portLost || kind == virtualPortDown // which says when a port may stay down
	isDown := p.anyPort(func(port host.Port) bool { return port.Name == subject.Name && port.Down() })
	switch {
	case slices.ContainsFunc(p.all, func(a host.Adapter) bool { return a.Name() == subject.Adapter && p.inOtherNamespace(a) }):
		earlier.Obstacle = "its device is in another network namespace"
	case f.Drains() && isDown && !hasOwnDownRule:
		earlier.Obstacle = "the port is now down"
	case stored.Restored:
		earlier.Obstacle = p.withoutHistory(stored, subject, present)
	case !present && stored.ID != cardMissing.ID && len(p.cards.Missing) > 0:
		earlier.Obstacle = "its adapter is missing"
	}
	return earlier
}

// withoutHistory says why an alarm restored from a drain reason has not cleared, where its rule would need the lost history.
func (p *pass) withoutHistory(stored alarm.Alarm, subject finding.Subject, present bool) string {
	const lost = "the history is lost, and "
	switch {
	case !present, stored.ID == cardMissing.ID && subject.IsZero():
		return lost + cmp.Or(subject.Name, "the adapter") + " is missing"
	case stored.ID == portLost.ID && p.lacksLink(subject):
		return lost + "the port is still down"
	case p.cardLacksLink(subject):
		return lost + "the adapter has no link"
	case stored.ID == verbsLost.ID && !p.facts.Verbs.Known():
		return lost + "ib_uverbs is still not loaded"
	case growthRules.Has(stored.ID) && p.History.Horizon(p.Policy.KeepEvents) < 0:
		return lost + "the counters have since been monitored for less than " + words.Roughly(p.Policy.KeepEvents)
	}
	return ""
}

// isStillDrainedFor reports whether the host was drained for a fault of this port before its history was lost.
func (p *pass) isStillDrainedFor(id finding.ID, port host.Port) bool {
	return slices.ContainsFunc(p.History.Alarms, func(a alarm.Alarm) bool {
		return a.Restored && a.Cleared == nil && a.ID == id && a.Subject == port.Name
	})
}

// cardLacksLink reports whether a subject's card has ports of the subject's link layer, and all of them are down.
// Without the history, it is unknown which port of a card was cabled.
func (p *pass) cardLacksLink(subject finding.Subject) bool {
	at := slices.IndexFunc(p.all, func(a host.Adapter) bool { return a.Name() == subject.Adapter })
	if at < 0 {
		return false
	}
	named := slices.IndexFunc(p.all[at].Ports, func(port host.Port) bool { return port.Name == subject.Name })
	var ports []host.Port
	for a, port := range p.dataPorts {
		if a.Card() == p.all[at].Card() && (named < 0 || port.InfiniBand() == p.all[at].Ports[named].InfiniBand()) {
			ports = append(ports, port)
		}
	}
	return len(ports) > 0 && !slices.ContainsFunc(ports, mayHaveLink)
}

// lacksLink reports whether a subject has no port, or one that is down.
func (p *pass) lacksLink(subject finding.Subject) bool {
	var ports []host.Port
	for a, port := range p.dataPorts {
		if subject.Covers(a.PortSubject(port)) {
			ports = append(ports, port)
		}
	}
	return ports == nil || slices.ContainsFunc(ports, func(port host.Port) bool { return !port.HasLink() })
}

// subjectAt finds an adapter or a port by its name or its stable key. The whole host is always present.
func (p *pass) subjectAt(name string) (subject finding.Subject, present bool) {
	for _, a := range p.data {
		subjects := []finding.Subject{a.Subject()}
		for _, port := range a.Ports {
			subjects = append(subjects, a.PortSubject(port))
		}
		if at := slices.IndexFunc(subjects, func(s finding.Subject) bool { return s.Name == name || stableKey(s) == name }); at >= 0 {
			return subjects[at], true
		}
		if strings.HasPrefix(name, stableKey(a.Subject())+":") { // a port that the adapter no longer has
			return a.Subject(), true
		}
	}
	return finding.Named(name), name == ""
}
