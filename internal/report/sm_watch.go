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
	Cleared  EventKind = "cleared"
	Handover EventKind = "handover"
	SMChange EventKind = "managers" // an SM has appeared, disappeared or changed its state
	Unknown  EventKind = "unknown"
)

// An Event is one change.
type Event struct {
	Time    time.Time  `json:"time"`
	Kind    EventKind  `json:"kind"`
	ID      finding.ID `json:"id,omitempty"`
	Subject string     `json:"subject,omitempty"`
	Text    string     `json:"text"`
}

// An SMWatch turns a series of sm reports into events.
type SMWatch struct {
	active []Event         // the alarms and incomplete checks that have not cleared
	sms    map[string][]SM // by port, as last listed
}

// Next returns what has changed since the previous report.
func (w *SMWatch) Next(r *SMs, now time.Time) []Event {
	events := slices.Concat(w.smEvents(r.Subnets), w.alarmEvents(r, now))
	for i := range events {
		events[i].Time = now
	}
	return events
}

func (w *SMWatch) alarmEvents(r *SMs, now time.Time) (events []Event) {
	var active []Event
	for _, f := range r.Findings {
		if f.Alarms() {
			active = append(active, Event{now, EventKind(f.Severity), f.ID, f.Subject.Name, f.Title})
		}
	}
	if r.Status == verdict.Unknown {
		for _, open := range r.NotChecked {
			event := Event{Time: now, Kind: Unknown, ID: finding.ID(open.ID), Text: open.Reason}
			if len(open.Subjects) > 0 {
				event.Subject = open.Subjects[0].Name
			}
			active = append(active, event)
		}
	}
	for _, old := range w.active {
		switch at := slices.IndexFunc(active, old.same); {
		case at >= 0:
			active[at].Time = old.Time
		case r.Status == verdict.Unknown && old.Kind != Unknown: // an alarm that could not be checked has not cleared
			active = append(active, old)
		default:
			old.Kind, old.Text = Cleared, fmt.Sprintf("after %s: %s", now.Sub(old.Time).Round(time.Second), old.Text)
			events = append(events, old)
		}
	}
	for _, event := range active {
		if !slices.ContainsFunc(w.active, event.same) {
			events = append(events, event)
		}
	}
	w.active = active
	return events
}

func (e Event) same(other Event) bool { return e.ID == other.ID && e.Subject == other.Subject }

// smEvents skips an outage, during which the list holds only the SM that does not respond.
func (w *SMWatch) smEvents(subnets []Subnet) (events []Event) {
	if w.sms == nil {
		w.sms = map[string][]SM{}
	}
	for _, subnet := range subnets {
		now, before := subnet.SMs, w.sms[subnet.Port]
		master, managed := masterOf(now)
		if !managed {
			continue
		}
		if subnet.SA != Responds { // without the SA, nothing is known of the other SMs
			now = append(slices.DeleteFunc(slices.Clone(before), master.same), master)
			now = slices.DeleteFunc(now, func(m SM) bool { return m.isMaster() && !m.same(master) })
		}
		events = append(events, compareSMs(subnet.Port, before, now)...)
		for _, port := range subnet.Ports {
			w.sms[port] = now
		}
	}
	return events
}

func compareSMs(port string, before, now []SM) (events []Event) {
	add := func(kind EventKind, format string, args ...any) {
		events = append(events, Event{Kind: kind, Subject: port, Text: fmt.Sprintf(format, args...)})
	}
	master, _ := masterOf(now)
	former, hadMaster := masterOf(before)
	if hadMaster && !former.same(master) {
		add(Handover, "%s is now master, in place of %s", master.name(), former.name())
		before = append(slices.DeleteFunc(slices.Clone(before), master.same), master)
	}
	for _, m := range now {
		if at := slices.IndexFunc(before, m.same); at < 0 || before[at].State != m.State {
			add(SMChange, "%s is %s", m.name(), m.State)
		}
	}
	for _, m := range before {
		if !slices.ContainsFunc(now, m.same) && !m.same(former) {
			add(SMChange, "%s is gone", m.name())
		}
	}
	return events
}

func masterOf(sms []SM) (SM, bool) {
	if at := slices.IndexFunc(sms, SM.isMaster); at >= 0 {
		return sms[at], true
	}
	return SM{}, false
}

func (m SM) isMaster() bool { return m.State == ib.Master.String() }

func (m SM) same(other SM) bool { return m.GUID == other.GUID }

func (m SM) name() string {
	return fmt.Sprintf("%s at LID %d", cmp.Or(m.Description, m.GUID.String()), m.LID)
}
