package ingest

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/ibdoctor/ibdoctor/internal/fleet"
	"github.com/ibdoctor/ibdoctor/internal/hostlist"
)

// An entry is one report, or one failure to send a report, with all the names that could identify its host.
type entry struct {
	*fleet.Response
	label     string    // the engine's name for the host
	file      string    // without its suffix; set only if the file has no other report
	otherText string    // other text in that file
	task      string    // srun's
	node      string    // where srun says that the task ran
	written   time.Time // its file's; zero for a pipe
	// weak marks a failure that is dropped if the host has a report elsewhere, as when
	// standard output and standard error were saved separately.
	weak bool
	// doubtful marks a label that may not be a host name.
	doubtful bool
	// unexplained marks a failure for which the engine printed no notice.
	unexplained bool
}

func (e entry) isHost() bool { return !e.doubtful }

// entries finishes an input. Entries with no label come first. There are none once a limit is exceeded.
func (in *scanner) entries(isFile bool) (entries []entry) {
	for _, s := range slices.Clone(in.order) {
		if s.object.isOpen() {
			in.finishObject(s)
		}
		if s.label.isRange() && in.err == nil {
			in.share(s)
		}
	}
	if in.err != nil {
		return nil
	}
	unlabelled := in.stream("")
	for _, r := range unlabelled.responses {
		entries = append(entries, entry{Response: r})
	}
	// Among unlabelled reports, and in a host's own file, a word and a colon is probably ordinary text.
	isEngineLabel := func(s *stream) bool { return s != unlabelled && s.certain }
	labelled := !isFile && len(unlabelled.responses) == 0 || slices.ContainsFunc(in.order, isEngineLabel)
	for _, s := range in.order {
		if s == unlabelled || s.label.isRange() {
			continue
		}
		numbered := s.label.isNumbered() && (labelled || !isFile)
		likely := !s.inBlock && (numbered || labelled && (s.label.isPlainWord() || looksLikeError(s.output)))
		entries = append(entries, s.entries(likely)...)
		if !likely && !s.certain && !s.inBlock {
			in.unattributed = moreRelevant(in.unattributed, string(s.label)+": "+s.output)
		}
	}
	return entries
}

// share copies the output of a range to each of its hosts.
func (in *scanner) share(shared *stream) {
	hosts, err := hostlist.Expand(string(shared.label))
	if err != nil {
		hosts = []string{hostlist.Sanitize(string(shared.label))}
	}
	in.count(len(hosts)*max(len(shared.responses), 1), 0)
	if in.err != nil {
		return
	}
	for _, host := range hosts {
		_, known := in.streams[label(host)]
		s := in.stream(label(host))
		s.responses = append(s.responses, shared.responses...)
		s.notice, s.node = cmp.Or(s.notice, shared.notice), cmp.Or(s.node, shared.node)
		s.certain = s.certain || shared.certain
		s.inBlock = shared.inBlock && (s.inBlock || !known)
		if !looksLikeError(s.output) {
			s.recordOutput([]byte(shared.output))
		}
	}
}

func (s *stream) entries(likely bool) (entries []entry) {
	e := entry{label: hostlist.Sanitize(string(s.label))}
	if s.label.isTask() {
		e = entry{task: hostlist.Sanitize(s.label.taskName()), node: hostlist.Sanitize(s.node)}
	}
	for _, e.Response = range s.responses {
		entries = append(entries, e)
	}
	e.weak = s.notice == "" || isCheckExitCode(s.notice)
	if len(entries) > 0 && (e.weak || e.task != "") { // srun may kill a task that has reported, because another failed
		return entries
	}
	start := "no report"
	if len(entries) > 0 { // as when the input holds two runs
		start = "sent a report, but also failed"
	}
	e.Response = fleet.Failure(s.failureReason(start, cmp.Or(e.label, e.node)))
	e.unexplained = s.notice == ""
	e.doubtful = !s.certain && !likely
	return append(entries, e)
}

// failureReason adds the notice and the output to a reason. It leaves out the host's name, so that equal failures can be merged.
func (s *stream) failureReason(reason, host string) string {
	if s.notice != "" {
		reason += "; " + s.notice
	}
	if s.output != "" {
		reason += "; output: " + s.output
	}
	fields := strings.Fields(reason)
	for i, word := range fields {
		if host != "" && strings.Trim(word, `:,;.'"`) == host {
			fields[i] = strings.Replace(word, host, "HOST", 1)
		}
	}
	return strings.Join(fields, " ")
}
