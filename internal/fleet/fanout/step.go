package fanout

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/fleet/hostlist"
	"github.com/ibdoctor/ibdoctor/internal/input"
	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
)

// nodeMark starts the line in which a task names its node. srun's labels are only the tasks' numbers.
const nodeMark = "ibdoctor runs on "

// A step passes on the output of one srun, with the nodes' names as labels.
type step struct {
	output  io.Writer
	partial []byte

	nodes      map[string]string // by task
	started    map[string]bool
	finished   map[string]bool   // it has printed something, or has exited by itself
	notices    map[string]string // srun's, by node
	firstError string            // srun's first error that names no node
}

// Write takes srun's standard output. It writes only whole lines, since steps share the output.
func (s *step) Write(p []byte) (int, error) {
	s.partial = append(s.partial, p...)
	whole := bytes.LastIndexByte(s.partial, '\n') + 1
	var relabelled []byte
	for line := range strings.Lines(string(s.partial[:whole])) {
		task, rest := input.CutLabel(line)
		name, isMark := strings.CutPrefix(rest, nodeMark)
		switch host := s.nodes[task]; {
		case host != "":
			s.finished[host] = true
			relabelled = fmt.Append(relabelled, host, ": ", rest)
		case isMark:
			s.nodes[task] = strings.TrimSpace(name)
			s.started[s.nodes[task]] = true
		}
	}
	s.partial = s.partial[whole:]
	_, err := s.output.Write(relabelled)
	return len(p), err
}

// These follow src/srun/launch.c and src/api/step_launch.c of Slurm.
var (
	taskEnded    = lazy.Compile(`^srun: error: (\S+): tasks? [\d,-]+: (.+)`)
	launchFailed = lazy.Compile(`^srun: error: Task launch for .+ failed on node (\S+): (.+)`)
)

// finish reads srun's standard error, and passes on that of the tasks.
func (s *step) finish(stderr []byte) {
	for line := range strings.SplitSeq(string(stderr), "\n") {
		task, rest := input.CutLabel(line)
		if s.nodes[task] != "" {
			fmt.Fprintf(s.output, "%s: %s\n", s.nodes[task], rest) // if the reader has stopped, it reports its own error
		} else {
			s.parseError(line)
		}
	}
}

func (s *step) parseError(line string) {
	match := taskEnded().FindStringSubmatch(line)
	if match == nil {
		match = launchFailed().FindStringSubmatch(line)
	}
	if match == nil {
		if s.firstError == "" && strings.HasPrefix(line, "srun: error: ") {
			s.firstError = line
		}
		return
	}
	hosts, _ := hostlist.Expand(match[1]) // if this fails, the hosts get the failure reason of the whole step
	for _, host := range hosts {
		s.notices[host] = "srun: " + match[2]
		s.finished[host] = s.finished[host] || strings.HasPrefix(match[2], "Exited")
	}
}

func (s *step) reason(host string, end exitStatus) string {
	switch {
	case end.stopped && !s.finished[host]:
		return end.failure
	case s.started[host]:
		return s.notices[host]
	}
	return cmp.Or(s.notices[host], s.firstError, end.failure)
}
