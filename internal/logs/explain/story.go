package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/internal/finding"
)

// finding tells an incident's story, with what earlier checks saw of its card.
func (a *Analysis) finding(i *incident) finding.Finding {
	was, remembered := a.recalled[hw.PCIAddress(i.subject.address)]
	if remembered && i.outcome.Alarms() && len(i.hosts) <= 1 && (was.Changed() || i.outcome == ProbeFailed) {
		return i.finding(was.Changed()).Saw("%s", was)
	}
	return i.finding(false)
}

func (i *incident) finding(newPSID bool) finding.Finding {
	f := i.outcome.On(finding.Named(i.subject.name))
	if e := i.decider; e.outcome.ID == f.ID && f.ID != unrecognised.ID {
		f.Title, f.Why = cmp.Or(e.title, f.Title), cmp.Or(e.why, f.Why)
	}
	if causes := i.causes(); newPSID && slices.Contains(firmwareOutcomes, i.outcome) {
		f = f.WithCauses(afterNewPSID(causes)...)
	} else if causes != nil {
		f = f.WithCauses(causes...)
	}
	if i.isDeath() && slices.ContainsFunc(i.lines, line.missesPeer) {
		f.Why = "The process died first. Its peers then got no answer, so their exceeded retries are no evidence against InfiniBand."
	}
	f.Seen = slices.Concat(i.transcript(), i.extent())
	return i.fillCommands(i.attribute(i.weigh(f)))
}

// weigh sets the severity by what else the log shows.
func (i *incident) weigh(f finding.Finding) finding.Finding {
	switch flood := i.first().entry.floodsAt; {
	case !f.Alarms() && flood > 0 && i.burst.longest >= flood:
		f.Severity = finding.Warning
	case i.retried && i.outcome == ProbeFailed && len(i.hosts) <= 1:
		f.Severity = finding.Warning
		return f.Saw("the driver was started again later, and the log shows no such failure since")
	case i.outcome == noAddressSpace && (i.retried || i.device() != adapter):
		f.Severity = finding.Note
	case i.outcome == rdmaNotUsed && i.subject.host.ncclNetwork:
		f = harmlessMessage.On(f.Subject)
		f.Seen, f.Why = i.transcript(), "NCCL found another network than sockets, as it does through a plugin."
	case i.outcome == rdmaNotUsed && i.subject.host.jobHosts == 1 && len(i.hosts) <= 1:
		f.Severity = finding.Note
		return f.Saw("the job runs on one host, and so needs no network")
	case i.outcome == unnamedModuleRefused && i.subject.host.hasDriver:
		f.Severity = finding.Note
		return f.Saw("an adapter's driver did load")
	}
	return f
}

// transcript gives each message, followed by whatever it adds to the meaning.
// Of a long incident it gives the first few, and after them only those that add something.
func (i *incident) transcript() []string {
	const shownAnyway, mostShown = 8, 14
	var seen []string
	said := map[string]bool{"": true}
	shown, folded := 0, i.omitted
	for at, l := range i.lines {
		var news []string
		for clause := range strings.SplitSeq(l.meaning(), "; ") {
			if !said[clause] {
				said[clause], news = true, append(news, clause)
			}
		}
		tells := len(news) > 0 && shown < mostShown || l.entry.decisive || l.entry == &unknownError || l.entry.role == finale
		if at >= shownAnyway && !tells {
			folded += l.count
			continue
		}
		shown++
		if l.count > i.lines[0].count {
			seen = append(seen, fmt.Sprintf("%s (%s times)", l.Text, thousands(l.count)))
		} else {
			seen = append(seen, l.Text)
		}
		if len(news) > 0 {
			seen = append(seen, strings.Join(news, "; "))
		}
	}
	if folded == 1 {
		return append(seen, "and one more message")
	} else if folded > 1 {
		return append(seen, fmt.Sprintf("and %s more messages", thousands(folded)))
	}
	return seen
}

// meaning is what the entry decodes, and any errno besides.
func (m *message) meaning() string {
	if m.entry.decode == nil {
		return findErrno(m.body)
	}
	return m.entry.decode(m.match) + "; " + findErrno(m.body)
}

// extent says when, how often and where.
func (i *incident) extent() []string {
	var seen []string
	times := i.lines[0].count
	if first := i.first(); times > 1 {
		seen = append(seen, fmt.Sprintf("%s times, first at %s and last at %s", thousands(times), first.Place(), i.last.Place()))
	} else if first.Timed() {
		seen = append(seen, "at "+first.Place())
	}
	if len(i.hosts) > 1 {
		seen = append(seen, "on "+enumerate(i.hosts))
	}
	if len(i.subjects) > 1 {
		seen = append(seen, "about "+enumerate(i.subjects))
	}
	return seen
}

func (i *incident) fillCommands(f finding.Finding) finding.Finding {
	if i.subject.address != "" {
		f = f.Fill("PCI_ADDRESS", i.subject.address)
	}
	for _, l := range i.lines {
		if l.follows {
			continue
		}
		for _, c := range l.named {
			if c.name == strings.ToUpper(c.name) {
				f = f.Fill(c.name, c.text)
			}
		}
	}
	return f
}

func enumerate(names []string) string {
	const most = 6
	switch listed := strings.Join(names[:min(len(names), most)], ", "); {
	case len(names) <= most:
		return listed
	case len(names) == mostNames:
		return fmt.Sprintf("%s and at least %d more", listed, len(names)-most)
	default:
		return fmt.Sprintf("%s and %d more", listed, len(names)-most)
	}
}

// thousands gives "4,112".
func thousands(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", thousands(n/1000), n%1000)
}
