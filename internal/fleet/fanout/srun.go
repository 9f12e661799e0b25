package fanout

import (
	"context"
	"io"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
)

// These spare slurmctld when it refuses every request, as for a wrong account.
const (
	mostAtOnce  = 8
	mostRetries = 64
)

// A slurmRun is the sruns of one job. srun takes all the nodes that it is asked
// for or none, so those that it does not start are asked for again, in halves.
type slurmRun struct {
	job    Job
	output io.Writer

	running sync.WaitGroup
	slots   chan struct{}
	retries atomic.Int32
	excuses sync.Map // by host
}

func runSrun(ctx context.Context, job Job, output io.Writer) FailureReason {
	nodes, err := askSinfo(ctx)
	if err != nil {
		return func(string) string { return err.Error() }
	}
	s := &slurmRun{job: job, output: output, slots: make(chan struct{}, mostAtOnce)}
	asked := requestOfEnvironment()
	batches := map[batch][]string{}
	for _, host := range job.Hosts {
		obstacle := asked.obstacle(host, nodes[host])
		if obstacle != "" {
			s.excuses.Store(host, obstacle)
			continue
		}
		b := asked.batchOf(nodes[host])
		batches[b] = append(batches[b], host)
	}
	for b, hosts := range batches {
		s.running.Go(func() { s.launch(ctx, b.partition, hosts) })
	}
	s.running.Wait()
	return func(host string) string {
		stored, _ := s.excuses.Load(host)
		excuse, _ := stored.(string)
		return excuse
	}
}

func (s *slurmRun) launch(ctx context.Context, partition string, hosts []string) {
	s.slots <- struct{}{}
	st := newStep(s.output)
	end := process{args: s.arguments(partition, len(hosts)), hosts: hosts, stdout: st}.run(ctx)
	<-s.slots
	st.finish(end)

	var unstarted, aborted []string
	for _, host := range hosts {
		s.excuses.Store(host, st.excuse(host))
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
	again := [][]string{aborted}
	if len(unstarted) > 1 {
		again = slices.AppendSeq(again, slices.Chunk(unstarted, (len(unstarted)+1)/2))
	}
	for _, some := range again {
		if len(some) > 0 && s.retries.Add(1) <= mostRetries {
			s.running.Go(func() { s.launch(ctx, partition, some) })
		}
	}
}

// arguments override whatever a job's environment or slurm.conf says to the contrary.
func (s *slurmRun) arguments(partition string, nodes int) []string {
	count := strconv.Itoa(nodes)
	args := []string{
		"srun", "--job-name=ibdoctor", "--nodelist=/dev/stdin", "--nodes=" + count, "--ntasks=" + count, "--ntasks-per-node=1",
		"--label", "--input=none", "--export=ALL", "--mpi=none", "--cpu-bind=none",
		"--overlap",                         // with the job's other steps
		"--kill-on-bad-exit=0", "--no-kill", // check exits 1 or 2 as its answer
		"--immediate=" + seconds(s.job.Timeout/3), "--wait=" + seconds(s.job.Timeout), "--time=2",
		"--quit-on-interrupt",
	}
	if partition != "" {
		args = append(args, "--partition="+partition)
	}
	return append(args, "/bin/sh", "-c", `echo "`+nodeMark+`$SLURMD_NODENAME"; `+s.job.Command)
}
