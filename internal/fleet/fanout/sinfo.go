package fanout

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/hostlist"
)

// A node is one host's entry in sinfo.
type node struct {
	state, reason string
	partition     string // the default if it has the node, or else the first that is up
	mayPreempt    bool   // a new job may stop those that run here
}

func querySinfo(ctx context.Context) (map[string]node, error) {
	var table limitedBuffer
	end := process{
		args:   []string{"sinfo", "--noheader", "--Node", "--all", "--format=%N|%P|%a|%T|%M|%E"},
		env:    slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "SINFO_") }),
		stdout: &table,
	}.run(ctx)
	if end.failure != "" {
		return nil, errors.New(end.failure)
	}
	return parseSinfo(string(table.text)), nil
}

func parseSinfo(table string) map[string]node {
	nodes, preempts := map[string]node{}, false
	for line := range strings.Lines(table) {
		const columns = 6
		fields := strings.SplitN(strings.TrimSpace(line), "|", columns)
		if len(fields) < columns {
			continue
		}
		n := nodes[fields[0]]
		n.state, n.reason = fields[3], fields[5]
		preempts = preempts || fields[4] != "OFF"
		partition, isDefault := strings.CutSuffix(fields[1], "*")
		if fields[2] == "up" && (isDefault || n.partition == "") {
			n.partition = partition
		}
		nodes[fields[0]] = n
	}
	for name, n := range nodes { // preemption by QOS disregards the mode of a node's own partitions
		n.mayPreempt = preempts && (strings.HasPrefix(n.state, "mixed") || strings.HasPrefix(n.state, "completing"))
		nodes[name] = n
	}
	return nodes
}

// A slurmEnv is the settings that srun takes from the environment.
type slurmEnv struct {
	inJob       bool
	allocated   map[string]bool // nil if it is not known
	partition   bool            // the caller has chosen one
	reservation bool
}

func readSlurmEnv() slurmEnv {
	env := slurmEnv{
		inJob:       os.Getenv("SLURM_JOB_ID") != "",
		partition:   os.Getenv("SLURM_PARTITION") != "",
		reservation: os.Getenv("SLURM_RESERVATION") != "",
	}
	hosts, err := hostlist.Expand(os.Getenv("SLURM_JOB_NODELIST"))
	if env.inJob && err == nil {
		env.allocated = hostlist.NewIndex(hosts).Names
	}
	return env
}

// whyUnavailable says why srun would wait for a node, would reject the whole request because of it, or would harm its jobs.
func (env slurmEnv) whyUnavailable(host string, n node) string {
	switch {
	case env.allocated != nil && !env.allocated[host]:
		return "not in this job's allocation"
	case env.inJob && n.state != "down" && !strings.HasSuffix(n.state, "*"):
		return ""
	case n.state == "":
		return "Slurm has no such node in any partition"
	case env.inJob || !env.canAllocate(n.state):
		return strings.TrimSuffix("srun cannot run there: its Slurm state is "+n.state+": "+n.reason, ": none")
	case n.partition == "":
		return "srun cannot run there: none of its partitions is up"
	case n.mayPreempt:
		return "it runs jobs, which Slurm could preempt for srun; use --via clush or --via pdsh"
	}
	return ""
}

// canAllocate is false for a node that is powered down, since a check should not wake it.
func (env slurmEnv) canAllocate(state string) bool {
	free := []string{"idle", "mixed", "planned", "completing"}
	if env.reservation {
		free = append(free, "reserved", "maint")
		state = strings.TrimSuffix(state, "$")
	}
	return slices.Contains(free, strings.TrimRight(state, "-+"))
}

// A batch identifies the nodes that share one srun.
type batch struct {
	partition string // empty if the job or the user has chosen it
	state     string // busy nodes are the most likely to be refused, so they are kept apart from idle ones
}

func (env slurmEnv) batchOf(n node) batch {
	switch {
	case env.inJob:
		return batch{}
	case env.partition:
		return batch{state: n.state + " in " + n.partition}
	}
	return batch{n.partition, n.state}
}
