package fanout

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/fleet/hostlist"
)

// A node is what sinfo says of a host.
type node struct {
	state, reason string
	partition     string // the default if it has the node, or else the first that is up
}

func askSinfo(ctx context.Context) (map[string]node, error) {
	var table capped
	end := process{
		args:   []string{"sinfo", "--noheader", "--Node", "--all", "--format=%N|%P|%a|%T|%E"},
		env:    slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "SINFO_") }),
		stdout: &table,
	}.run(ctx)
	if end.failure != "" {
		return nil, errors.New(end.failure)
	}
	nodes := map[string]node{}
	for line := range strings.Lines(string(table.text)) {
		const columns = 5
		fields := strings.SplitN(strings.TrimSpace(line), "|", columns)
		if len(fields) < columns {
			continue
		}
		n := nodes[fields[0]]
		n.state, n.reason = fields[3], fields[4]
		partition, isDefault := strings.CutSuffix(fields[1], "*")
		if fields[2] == "up" && (isDefault || n.partition == "") {
			n.partition = partition
		}
		nodes[fields[0]] = n
	}
	return nodes, nil
}

// A request is what the caller's environment tells srun.
type request struct {
	inJob       bool
	allocated   map[string]bool // nil if it is not known
	partition   bool            // the caller has chosen one
	reservation bool
}

func requestOfEnvironment() request {
	r := request{
		inJob:       os.Getenv("SLURM_JOB_ID") != "",
		partition:   os.Getenv("SLURM_PARTITION") != "",
		reservation: os.Getenv("SLURM_RESERVATION") != "",
	}
	hosts, err := hostlist.Expand(os.Getenv("SLURM_JOB_NODELIST"))
	if r.inJob && err == nil {
		r.allocated = map[string]bool{}
		for _, host := range hosts {
			r.allocated[host] = true
		}
	}
	return r
}

// obstacle says why srun would wait for a node, or refuse all the others because of it.
func (r request) obstacle(host string, n node) string {
	switch {
	case r.allocated != nil && !r.allocated[host]:
		return "it is not in this job's allocation"
	case r.inJob && n.state != "down" && !strings.HasSuffix(n.state, "*"):
		return ""
	case n.state == "":
		return "Slurm has no such node in any partition"
	case r.inJob || !r.canAllocate(n.state):
		return strings.TrimSuffix("srun cannot run there: Slurm has it as "+n.state+": "+n.reason, ": none")
	case n.partition == "":
		return "srun cannot run there: none of its partitions is up"
	}
	return ""
}

// canAllocate is false of a node that is powered down, which a check should not wake.
func (r request) canAllocate(state string) bool {
	free := []string{"idle", "mixed", "planned", "completing"}
	if r.reservation {
		free = append(free, "reserved", "maint")
		state = strings.TrimSuffix(state, "$")
	}
	return slices.Contains(free, strings.TrimRight(state, "-+"))
}

// A batch is the nodes that one srun is asked for.
type batch struct {
	partition string // empty if it is not ours to choose
	state     string // a busy node is the likeliest to be refused, and so does not go with idle ones
}

func (r request) batchOf(n node) batch {
	switch {
	case r.inJob:
		return batch{}
	case r.partition:
		return batch{state: n.state + " in " + n.partition}
	}
	return batch{n.partition, n.state}
}
