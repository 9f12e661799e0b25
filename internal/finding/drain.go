package finding

import "strings"

// A drain reason is the output of check --format line for a critical host. It names every alarm that drains, as in
//
//	port-lost on mlx5_0:1, mlx5_1:1: a port is down; also too-few-ports on this host; also link-degraded
//
// The scheduler keeps it, so it says what to check again even if the host's own history is lost.
const (
	// AlsoMark starts each further part of a reason.
	AlsoMark = "; also "
	// ThisHost stands for the subject of a further alarm that has none.
	ThisHost = "this host"
)

// A Drain is one alarm of a drain reason.
type Drain struct {
	ID      ID
	Subject string // empty for the host, and for subjects that the reason had no room for
}

// ParseDrainReason finds the alarms in a drain reason, whatever a scheduler has put before or after it.
// It skips all text that names no registered kind, such as an admin's own reason.
func ParseDrainReason(reason string) (drains []Drain) {
	parts := strings.Split(reason, AlsoMark)
	for field := range strings.SplitSeq(parts[0], ": ") {
		drains = parseDrains(field)
		if drains != nil {
			break
		}
	}
	if drains == nil {
		return nil
	}
	for _, part := range parts[1:] {
		if strings.Contains(part, " on ") { // an id alone is an alarm that does not drain
			drains = append(drains, parseDrains(part)...)
		}
	}
	return drains
}

func parseDrains(part string) (drains []Drain) {
	id, subjects, _ := strings.Cut(strings.TrimSpace(part), " on ")
	if _, registered := Lookup(ID(id)); !registered {
		return nil
	}
	for subject := range strings.SplitSeq(subjects, ", ") {
		name, rest, _ := strings.Cut(subject, " ")
		switch {
		case strings.HasPrefix(subject, ThisHost), strings.HasSuffix(name, "..."):
			name = ""
		case strings.HasPrefix(rest, "and "): // as in "a:1 and 7 more"
			drains = append(drains, Drain{ID: ID(id)})
		}
		drains = append(drains, Drain{ID(id), name})
	}
	return drains
}
