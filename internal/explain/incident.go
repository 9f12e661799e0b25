package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/lazy"
)

// mostLines is how many different messages an incident shows.
const mostLines = 32

// An incident is a first error on a device, and what followed from it.
type incident struct {
	order       int
	subject     string
	first, last message
	times       int  // how often the whole incident happened
	retried     bool // the driver has started anew on the device since

	outcome *finding.Finding
	causes  []finding.Cause // of the earliest message that has any
	lines   []line
	omitted int
}

type line struct {
	text, meaning string
	key           string // the text, less what differs between repeats
	count         int
}

// A signature is equal for incidents that tell the same story.
type signature struct {
	host, subject, firstLine string
	outcome                  *finding.Finding
}

func (i *incident) signature() signature {
	return signature{i.first.Host, i.subject, i.lines[0].key, i.outcome}
}

var incidental = lazy.Compile(`\(pid \d+\)|\[\d+\]|in_param=.*`)

// with adds a message to the incident.
func (i *incident) with(e *entry, found match, m message) *incident {
	i.last = m
	outcome := e.outcome
	// The same steps can fail in a card that is past its probe.
	switch ambiguous := outcome == &ProbeFailed && e.role != finale; {
	case ambiguous && found.resetting:
		outcome = &adapterReset
	case ambiguous && found.running:
		outcome = &unrecognised
	}
	if i.outcome == nil || slices.Index(outcomes, outcome) < slices.Index(outcomes, i.outcome) {
		i.outcome = outcome
	}
	// What fails during a reset says nothing of why there was one.
	if i.causes == nil && e.causes != nil && (!found.resetting || e.outcome == &adapterReset || e.outcome == &firmwareStopped) {
		i.causes = e.causes(found)
	}
	l := line{text: m.Text, key: incidental().ReplaceAllString(m.body, ""), count: 1}
	if e.decode != nil {
		l.meaning = e.decode(found)
	}
	i.addLine(l)
	return i
}

func (i *incident) addLine(l line) {
	switch at := slices.IndexFunc(i.lines, func(other line) bool { return other.key == l.key }); {
	case at >= 0:
		i.lines[at].count += l.count
	case len(i.lines) < mostLines:
		i.lines = append(i.lines, l)
	default:
		i.omitted += l.count
	}
}

// absorb counts a repeat of the incident.
func (i *incident) absorb(repeat *incident) {
	i.times++
	i.last = repeat.last
	i.omitted += repeat.omitted
	for _, l := range repeat.lines {
		i.addLine(l)
	}
}

func (i *incident) messages() int {
	total := i.omitted
	for _, l := range i.lines {
		total += l.count
	}
	return total
}

func (i *incident) finding() finding.Finding {
	f := *i.outcome
	f.Subject = i.subject
	if i.causes != nil {
		f = f.WithCauses(i.causes...)
	}
	if i.first.device != "" {
		f = f.Fill("PCI_ADDRESS", i.first.device)
	}
	said := map[string]bool{}
	for _, l := range i.lines {
		if l.count > i.times {
			l.text += fmt.Sprintf(" (%d times)", l.count)
		}
		f.Seen = append(f.Seen, l.text)
		news := slices.DeleteFunc(strings.Split(l.meaning, "; "), func(clause string) bool { return clause == "" || said[clause] })
		for _, clause := range news {
			said[clause] = true
		}
		if len(news) > 0 {
			f.Seen = append(f.Seen, strings.Join(news, "; "))
		}
	}
	if i.omitted > 0 {
		f = f.Saw("and %d more messages", i.omitted)
	}
	if i.times > 1 {
		f = f.Saw("%d times, first at %s and last at %s", i.times, i.first.Place(), i.last.Place())
	} else if i.first.Timed() {
		f = f.Saw("at %s", i.first.Place())
	}
	if i.retried && i.outcome == &ProbeFailed {
		f.Severity = finding.Warning
		f = f.Saw("the driver was started again later, and the log shows no such failure since")
	}
	return f
}
