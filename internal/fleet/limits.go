package fleet

import (
	"fmt"

	"github.com/ibdoctor/ibdoctor/internal/finding"
)

const (
	mostFindings = 2_000_000 // of all hosts together, with what they did not check
	mostParts    = 512       // cards and ports of one host, its virtual functions aside
	mostKept     = 256 << 20 // of findings and hardware, each distinct one counted once
)

var (
	errTooManyFindings = fmt.Errorf("the hosts have over %d findings; read them in several runs", mostFindings)
	ErrTooVaried       = fmt.Errorf("the reports hold over %d MiB that no two share; read them in several runs", mostKept>>20)
)

// checkFolding refuses hosts whose findings would take too much memory to fold and to word.
func checkFolding(members []Member, kept *Interner) error {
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
		for _, a := range m.Responses {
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
			findings += (len(a.faults) + len(a.ignored) + len(a.open)) * (1 + len(m.Host)/usualName)
		}
		if findings > mostFindings {
			return errTooManyFindings
		}
		if kept.bytes.Load()+int64(len(topics)*perTopic+(len(cases)+len(questions))*perCase) > mostKept {
			return ErrTooVaried
		}
	}
	return nil
}
