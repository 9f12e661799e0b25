package fanout

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/ibdoctor/ibdoctor/internal/hostlist"
	"github.com/ibdoctor/ibdoctor/internal/input"
	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
)

// These limit the load on slurmctld when it refuses every request, as it does for a wrong account.
const (
	maxConcurrent = 8
	maxRetries    = 64
)

// A slurmRun is all the sruns of one job. srun starts on all of its nodes or on none,
// so the nodes that did not start are retried in halves.
type slurmRun struct {
	job    Job
	output io.Writer

	running sync.WaitGroup
	slots   chan struct{}
	retries atomic.Int32
	reasons sync.Map // why a host gave no output, by host
}

func runSrun(ctx context.Context, job Job, output io.Writer) FailureReason {
	nodes, err := querySinfo(ctx)
	if err != nil {
		return func(string) string { return err.Error() }
	}
	s := &slurmRun{job: job, output: output, slots: make(chan struct{}, maxConcurrent)}
	env := readSlurmEnv()
	batches := map[batch][]string{}
	for _, host := range job.Hosts {
		reason := env.whyUnavailable(host, nodes[host])
		if reason != "" {
			s.reasons.Store(host, reason)
			continue
		}
		b := env.batchOf(nodes[host])
		batches[b] = append(batches[b], host)
	}
	for b, hosts := range batches {
		s.running.Go(func() { s.launch(ctx, b.partition, hosts) })
	}
	s.running.Wait()
	return func(host string) string {
		stored, _ := s.reasons.Load(host)
		reason, _ := stored.(string)
		return reason
	}
}

func (s *slurmRun) launch(ctx context.Context, partition string, hosts []string) {
	s.slots <- struct{}{}
	st := newStep(s.output)
	end := process{args: s.arguments(partition, len(hosts)), hosts: hosts, stdout: st}.run(ctx)
	<-s.slots
	st.finish(end.stderr)

	var unstarted, aborted []string
	for _, host := range hosts {
		s.reasons.Store(host, st.reason(host, end))
		switch {
		case !st.started[host]:
			unstarted = append(unstarted, host)
		case !st.finished[host]:
			aborted = append(aborted, host)
		}
	}
	if end.stopped || len(unstarted) == 0 || len(hosts) == 1 {
		return
	}
	// When one node fails to launch, srun kills the tasks of the others.
	retries := [][]string{aborted}
	if len(unstarted) > 1 {
		retries = slices.AppendSeq(retries, slices.Chunk(unstarted, (len(unstarted)+1)/2))
	}
	for _, retry := range retries {
		if len(retry) > 0 && s.retries.Add(1) <= maxRetries {
			s.running.Go(func() { s.launch(ctx, partition, retry) })
		}
	}
}

// arguments overrides conflicting settings in a job's environment and in slurm.conf.
func (s *slurmRun) arguments(partition string, nodes int) []string {
	count := strconv.Itoa(nodes)
	args := []string{
		"srun", "--job-name=ibdoctor", "--nodelist=/dev/stdin", "--nodes=" + count, "--ntasks=" + count, "--ntasks-per-node=1",
		"--label", "--input=none", "--export=ALL", "--mpi=none", "--cpu-bind=none",
		"--overlap",                         // with the job's other steps
		"--kill-on-bad-exit=0", "--no-kill", // check exits 1 or 2 when it finds a fault
		"--immediate=" + seconds(s.job.Timeout/3), "--wait=" + seconds(s.job.Timeout), "--time=2",
		"--quit-on-interrupt",
	}
	if partition != "" {
		args = append(args, "--partition="+partition)
	}
	return append(args, "/bin/sh", "-c", `echo "`+nodeMark+`$SLURMD_NODENAME"; `+s.job.Command)
}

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

func newStep(output io.Writer) *step {
	return &step{output: output, nodes: map[string]string{}, notices: map[string]string{}, started: map[string]bool{}, finished: map[string]bool{}}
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
