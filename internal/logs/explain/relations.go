package explain

import (
	"slices"

	"github.com/ibdoctor/ibdoctor/internal/finding"
)

// One fault shows in the messages of many subjects. This file decides when they are one incident.

// causeOf returns the other subject from whose incident a message follows, if any.
func (a *Analysis) causeOf(h *hostState, m *message) *subject {
	kind := m.layer.kind
	switch {
	case m.outcome == nil, m.outcome == hungInDriver && h.traced == otherOccasion: // a frame is judged only later
	case m.device == "" && (kind == cardUser || kind == cardDriver) && h.lastReset != nil && h.lastReset.resetting && h.lastReset.isRecent(m):
		return h.lastReset
	case kind == cardUser && m.outcome.Alarms() && h.lastCard.isBeside(m):
		return h.lastCard
	case kind == job && a.job != nil && a.job.isRecent(m) && a.job.latest.isDeath() && m.missesPeer():
		return a.job
	case m.isAftermath() && a.job != nil && a.job.isRecent(m):
		if lead := a.job.latest; !lead.first().isAftermath() || m.entry == &unknownError && lead.outcome == unrecognised {
			return a.job
		}
	}
	return nil
}

// isDeath reports whether a process ended in a way that no network causes.
func (i *incident) isDeath() bool {
	return i.outcome == outOfMemory || i.outcome == programFailed && i.first().suspects(crashed)
}

func (m *message) missesPeer() bool { return m.outcome == completionError && m.suspects(peerEnded) }

// suspects reports whether a cause is the message's likeliest.
func (m *message) suspects(c finding.Cause) bool {
	return m.entry.causes != nil && slices.Index(m.entry.causes(m.match), c) == 0
}

// isVague reports whether a message may be about a card that it does not name:
// it names an interface, or a PCIe port, or nothing.
func (m *message) isVague(own *subject) bool {
	switch m.layer.kind {
	case cardDriver:
		return m.device == ""
	case platform:
		return m.device == "" || own.isPort() && !own.host.inventoried
	default:
		return false
	}
}

// adopt lets a card's first error take over what was just said about it without
// its address, or of a virtual function by its host's side.
func (s *subject) adopt(m *message) {
	if m.layer.kind != cardDriver || m.device == "" || !m.outcome.Alarms() {
		return
	}
	from := s.host.lastVague
	if card := s.host.lastCard; s.virtual && card.isBeside(m) && !card.virtual && card.open.outcome.Severity != finding.Critical {
		from = card
	}
	if from != s && from.isBeside(m) {
		s.open, from.open, from.latest = from.open, nil, nil
		s.open.subject, s.latest = s, s.open
	}
}

func (m *message) isAftermath() bool {
	return m.entry.role == aftermath || m.layer.kind == job && m.entry == &unknownError
}

// setAftermathAside keeps a layer's aftermath from being taken for the start of its next message's incident.
// An error leads though it was announced first, as Open MPI does.
func (a *Analysis) setAftermathAside(s *subject, m *message) {
	if s.open == nil || !s.open.first().isAftermath() || m.outcome == nil || !m.outcome.Alarms() || !s.isRecent(m) {
		return
	}
	switch {
	case !m.isAftermath() && s == a.job:
		early := *s
		a.job, s.open = &early, nil
	case s.open.first().entry.survivable && !m.entry.survivable:
		a.close(s)
	}
}

// leadJob makes a new incident the one that a job's aftermath folds under. The
// ranks of a job write in no order, so some of that may have come already.
func (a *Analysis) leadJob(s *subject, m *message) {
	if !s.open.outcome.Alarms() {
		return
	}
	if m.layer.kind != job && m.entry.role != aftermath && s.open.outcome.Severity != finding.Critical {
		return
	}
	early := a.job
	a.job = s
	if early == nil || early == s || early.open == nil || !early.open.first().isAftermath() || !early.isRecent(m) {
		return
	}
	switch {
	case !m.isAftermath():
		a.merge(early, s)
	case early.open.first().entry.survivable != m.entry.survivable:
	case s.open.saysMoreThan(early.open):
		a.merge(early, s)
	default:
		a.job = early
		a.merge(s, early)
	}
}

// saysMoreThan ranks aftermath. An error that is not understood may be the
// fabric's, so the mere end of a process does not explain it.
func (i *incident) saysMoreThan(other *incident) bool {
	if i.outcome == unrecognised {
		return other.outcome.Scope == finding.Elsewhere
	}
	return other.outcome == unrecognised && i.outcome.Scope != finding.Elsewhere
}

// merge makes one subject's open incident a consequence of another's.
func (a *Analysis) merge(from, into *subject) {
	for _, l := range from.open.lines {
		l.follows = true
		a.archive.addLine(into.open, l)
	}
	into.open.omitted += from.open.omitted
	a.archive.release(from.open)
	from.open, from.latest = nil, into.open
}
