package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

// An EventKind says what happened between two readings of a watch.
type EventKind string

// The kinds of event. An alarm's kind is its severity.
const (
	Cleared   EventKind = "cleared"
	Handover  EventKind = "handover"
	SMChange  EventKind = "managers" // one has come, gone or changed its state
	Unchecked EventKind = "unknown"
)

// An Event is one change.
type Event struct {
	Time    time.Time  `json:"time"`
	Kind    EventKind  `json:"kind"`
	ID      finding.ID `json:"id,omitempty"`
	Subject string     `json:"subject,omitempty"`
	Text    string     `json:"text"`
}

// A SMWatch turns a series of reports on the subnet managers into events.
type SMWatch struct {
	open     []Event         // the alarms and unanswered questions that still stand
	managers map[string][]SM // by port, as last listed
}

// Next returns what has changed since the report before.
func (w *SMWatch) Next(r *SMs, now time.Time) []Event {
	events := slices.Concat(w.managerEvents(r.Subnets), w.alarmEvents(r, now))
	for i := range events {
		events[i].Time = now
	}
	return events
}

func (w *SMWatch) alarmEvents(r *SMs, now time.Time) (events []Event) {
	var standing []Event
	for _, f := range r.Findings {
		if f.Alarms() {
			standing = append(standing, Event{now, EventKind(f.Severity), f.ID, f.Subject.Name, f.Title})
		}
	}
	if r.Status == verdict.Unknown {
		for _, open := range r.NotChecked {
			event := Event{Time: now, Kind: Unchecked, ID: finding.ID(open.ID), Text: open.Reason}
			if len(open.Subjects) > 0 {
				event.Subject = open.Subjects[0].Name
			}
			standing = append(standing, event)
		}
	}
	for _, old := range w.open {
		switch at := slices.IndexFunc(standing, old.same); {
		case at >= 0:
			standing[at].Time = old.Time
		case r.Status == verdict.Unknown && old.Kind != Unchecked: // out of sight is not mended
			standing = append(standing, old)
		default:
			old.Kind, old.Text = Cleared, fmt.Sprintf("after %s: %s", now.Sub(old.Time).Round(time.Second), old.Text)
			events = append(events, old)
		}
	}
	for _, event := range standing {
		if !slices.ContainsFunc(w.open, event.same) {
			events = append(events, event)
		}
	}
	w.open = standing
	return events
}

func (e Event) same(other Event) bool { return e.ID == other.ID && e.Subject == other.Subject }

// managerEvents passes over an outage, in which the list holds only the manager that is silent.
func (w *SMWatch) managerEvents(subnets []Subnet) (events []Event) {
	if w.managers == nil {
		w.managers = map[string][]SM{}
	}
	for _, subnet := range subnets {
		now, before := subnet.SMs, w.managers[subnet.Port]
		master, managed := masterOf(now)
		if !managed {
			continue
		}
		if subnet.SA != Responds { // nothing was heard of the others
			now = append(slices.DeleteFunc(slices.Clone(before), master.same), master)
			now = slices.DeleteFunc(now, func(m SM) bool { return m.isMaster() && !m.same(master) })
		}
		events = append(events, compareManagers(subnet.Port, before, now)...)
		for _, port := range subnet.Ports {
			w.managers[port] = now
		}
	}
	return events
}

func compareManagers(port string, before, now []SM) (events []Event) {
	tell := func(kind EventKind, format string, args ...any) {
		events = append(events, Event{Kind: kind, Subject: port, Text: fmt.Sprintf(format, args...)})
	}
	master, _ := masterOf(now)
	former, hadMaster := masterOf(before)
	if hadMaster && !former.same(master) {
		tell(Handover, "%s is now master, in place of %s", master.name(), former.name())
		before = append(slices.DeleteFunc(slices.Clone(before), master.same), master)
	}
	for _, m := range now {
		if at := slices.IndexFunc(before, m.same); at < 0 || before[at].State != m.State {
			tell(SMChange, "%s is %s", m.name(), m.State)
		}
	}
	for _, m := range before {
		if !slices.ContainsFunc(now, m.same) && !m.same(former) {
			tell(SMChange, "%s has left", m.name())
		}
	}
	return events
}

func masterOf(managers []SM) (SM, bool) {
	if at := slices.IndexFunc(managers, SM.isMaster); at >= 0 {
		return managers[at], true
	}
	return SM{}, false
}

func (m SM) isMaster() bool { return m.State == ib.Master.String() }

func (m SM) same(other SM) bool { return orZero(m.GUID) == orZero(other.GUID) }

func (m SM) name() string {
	return fmt.Sprintf("%s at LID %d", cmp.Or(m.Description, orZero(m.GUID).String()), orZero(m.LID))
}

func orZero[T any](value *T) (zero T) {
	if value == nil {
		return zero
	}
	return *value
}
