package fanout

import (
	"context"
	"io"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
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
	st := &step{
		output: s.output, nodes: map[string]string{}, notices: map[string]string{}, started: map[string]bool{}, finished: map[string]bool{},
	}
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
