package fleet

import (
	"fmt"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/fleet/hostlist"
)

// Limits that no real fleet comes near, and that keep any input from filling memory.
const (
	mostFindings = 2_000_000 // of all hosts together, with what they did not check

	largestReport = 8 << 20
	mostParts     = 512     // cards and ports of one host, its virtual functions aside
	mostLevels    = 100     // of nesting, each of which takes the decoder's stack
	mostValues    = 100_000 // in one report; each may take far more memory than text

	mostUnfinished = 256 << 20 // of all the reports whose ends are still to come
	mostKept       = 256 << 20 // of findings and hardware, each distinct one counted once
)

var (
	errTooManyHosts    = fmt.Errorf("there are over %d hosts or reports; read them in several runs", hostlist.MaxHosts)
	errTooManyFindings = fmt.Errorf("the hosts have over %d findings; read them in several runs", mostFindings)
	errUnfinished      = fmt.Errorf("over %d MiB of reports are begun and not ended; save each host's to a file of its own", mostUnfinished>>20)
	errTooVaried       = fmt.Errorf("the reports hold over %d MiB that no two share; read them in several runs", mostKept>>20)
)

// A budget holds reading to the limits.
type budget struct {
	reports, labels, labelBytes, inRanges, unfinishedBytes int

	kept keeper
	err  error // a limit has been passed
}

func (b *budget) spendOnReports(count int) {
	if b.reports += count; b.reports > hostlist.MaxHosts {
		b.err = errTooManyHosts
	} else if b.kept.isFull() {
		b.err = errTooVaried
	}
}

func (b *budget) spendOnLabel(l label) {
	if b.labels, b.labelBytes = b.labels+1, b.labelBytes+len(l); b.labels > hostlist.MaxHosts || b.labelBytes > hostlist.MaxHosts*hostlist.MaxNameLen {
		b.err = errTooManyHosts
	}
}

// spendOnRange allows for each host to be in a few: of equal output, and of equal exit codes.
func (b *budget) spendOnRange(hosts int) {
	if b.inRanges += hosts; b.inRanges > 4*hostlist.MaxHosts {
		b.err = errTooManyHosts
	}
}

func (b *budget) spendOnUnfinished(bytes int) {
	if b.unfinishedBytes += bytes; b.unfinishedBytes > mostUnfinished {
		b.err = errUnfinished
	}
}

// checkFolding refuses hosts whose findings would take too much memory to fold and to word.
func checkFolding(members []member, kept *keeper) error {
	const (
		usualName         = 48 // each finding repeats its hosts' names
		perTopic, perCase = 1024, 768
	)
	type topicCase struct {
		topic
		*evidence
	}
	findings, topics, cases, questions := 0, map[topic]bool{}, map[topicCase]bool{}, map[*finding.NotChecked]bool{}
	for _, m := range members {
		for _, a := range m.answers {
			for _, faults := range [][]fault{a.faults, a.ignored} {
				for _, f := range faults {
					t := topicOf(f.words)
					topics[t] = true
					cases[topicCase{t, f.evidence}] = true
				}
			}
			for _, open := range a.open {
				questions[open] = true
			}
			findings += (len(a.faults) + len(a.ignored) + len(a.open)) * (1 + len(m.host)/usualName)
		}
		if findings > mostFindings {
			return errTooManyFindings
		}
		if kept.bytes.Load()+int64(len(topics)*perTopic+(len(cases)+len(questions))*perCase) > mostKept {
			return errTooVaried
		}
	}
	return nil
}
