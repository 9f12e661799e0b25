package ingest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/fleet"
	"github.com/ibdoctor/ibdoctor/internal/fleet/hostlist"
)

// An entry is one answer, or one failure to answer, with all that could name its host.
type entry struct {
	*fleet.Response
	label  string // the engine's name for the host
	file   string // without its suffix, if the report has it to itself
	beside string // other text in that file
	task   string // srun's
	node   string // where srun says that the task ran
	// weak marks a failure that a report from elsewhere sets aside, as when
	// standard output and standard error were saved apart.
	weak bool
	// doubtful marks a label that may be no host's at all.
	doubtful bool
	// unexplained marks a failure of which the engine has said nothing.
	unexplained bool
}

func (e entry) isHost() bool { return !e.doubtful }

// entries ends an input. Those with no label come first.
func (in *scanner) entries(isFile bool) (entries []entry) {
	for _, s := range slices.Clone(in.order) {
		if s.object.isOpen() {
			in.finishObject(s)
		}
		if s.label.isRange() && in.err == nil {
			in.share(s)
		}
	}
	bare := in.stream("")
	for _, a := range bare.answers {
		entries = append(entries, entry{Response: a})
	}
	// Among reports with no label, and in a host's own file, a word and a colon is most likely prose.
	labelled := !isFile && len(bare.answers) == 0 || slices.ContainsFunc(in.order, func(s *stream) bool { return s != bare && s.certain })
	for _, s := range in.order {
		if s != bare && !s.label.isRange() {
			likely := !s.doubted && (s.label.isNumbered() && (labelled || !isFile) || (s.label.isPlainWord() || soundsLikeFailure(s.said)) && labelled)
			entries = append(entries, s.entries(likely)...)
			if !likely && !s.certain && !s.doubted {
				in.passedOver = moreTelling(in.passedOver, []byte(string(s.label)+": "+s.said))
			}
		}
	}
	return entries
}

// share gives each host of a range what the range said.
func (in *scanner) share(shared *stream) {
	hosts, err := hostlist.Expand(string(shared.label))
	if err != nil {
		hosts = []string{hostlist.Sanitize(string(shared.label))}
	}
	in.count(len(hosts)*max(len(shared.answers), 1), 0)
	if in.err != nil {
		return
	}
	for _, host := range hosts {
		_, known := in.streams[label(host)]
		s := in.stream(label(host))
		s.answers = append(s.answers, shared.answers...)
		s.ended, s.node = cmp.Or(s.ended, shared.ended), cmp.Or(s.node, shared.node)
		s.certain, s.doubted = s.certain || shared.certain, shared.doubted && (s.doubted || !known)
		if !soundsLikeFailure(s.said) {
			s.hear([]byte(shared.said))
		}
	}
}

func (s *stream) entries(likely bool) (entries []entry) {
	e := entry{label: hostlist.Sanitize(string(s.label))}
	if s.label.isTask() {
		e = entry{task: hostlist.Sanitize(s.label.taskName()), node: hostlist.Sanitize(s.node)}
	}
	for _, e.Response = range s.answers {
		entries = append(entries, e)
	}
	e.weak = s.ended == "" || isVerdict(s.ended)
	if len(entries) > 0 && (e.weak || e.task != "") { // srun may kill a task that has reported, because another failed
		return entries
	}
	start := "no report"
	if len(entries) > 0 { // as when the input holds two runs
		start = "a report, but also a failure"
	}
	e.Response = fleet.Failure(s.excuse(start, cmp.Or(e.label, e.node)))
	e.unexplained = s.ended == ""
	e.doubtful = !s.certain && !likely
	return append(entries, e)
}

// excuse leaves out the host's name, so that hosts that failed alike can be folded.
func (s *stream) excuse(start, host string) string {
	reasons := []string{start}
	if s.ended != "" {
		reasons = append(reasons, s.ended)
	}
	if s.said != "" {
		reasons = append(reasons, "it said: "+s.said)
	}
	words := strings.Fields(strings.Join(reasons, "; "))
	for i, word := range words {
		if host != "" && strings.Trim(word, `:,;.'"`) == host {
			words[i] = strings.Replace(word, host, "HOST", 1)
		}
	}
	return strings.Join(words, " ")
}
