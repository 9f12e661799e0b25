// Package fanout runs one command on many hosts through clush, pdsh or srun.
// It passes their output on, and says why a host gave none.
package fanout

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/netip"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// A Job is a command for each host's shell. No local shell is used.
type Job struct {
	Hosts   []string
	Command string
	Timeout time.Duration // for one host; a third of it is for connecting
}

// A FailureReason says why a host gave no output. It returns "" if the engine's output already says all that is known.
type FailureReason func(host string) string

// An Engine is a program that reaches many hosts.
type Engine struct {
	programs []string
	provider string // the package that provides them
	// run writes lines that start with their host's name and a colon.
	run func(ctx context.Context, job Job, output io.Writer) FailureReason
}

var engines = map[string]Engine{
	"clush": {[]string{"clush"}, "ClusterShell", runClush},
	"pdsh":  {[]string{"pdsh"}, "pdsh", runPdsh},
	"srun":  {[]string{"srun", "sinfo"}, "Slurm's client", runSrun},
}

// Names lists the engines, as in "a, b or c".
func Names() string { return words.Series(slices.Sorted(maps.Keys(engines)), "or") }

// Named finds an engine, whether or not it is installed.
func Named(name string) (Engine, bool) {
	e, known := engines[name]
	return e, known
}

var plainName = lazy.Compile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)

// Validate rejects text that an engine or ssh would parse as an option, a user, a group or a file.
func (j Job) Validate() error {
	for _, host := range j.Hosts {
		_, err := netip.ParseAddr(host)
		if err != nil && !plainName().MatchString(host) {
			return fmt.Errorf("%q is not a host name or an IP address", host)
		}
	}
	if strings.HasPrefix(strings.TrimSpace(j.Command), "-") {
		return errors.New("the command must start with a program, as in 'sudo -n ibdoctor check'")
	}
	return nil
}

// Run streams the engine's output to read. If ctx ends first, it stops the engine,
// and the cause becomes the failure reason of the remaining hosts.
func (e Engine) Run(ctx context.Context, job Job, read func(io.Reader) error) (FailureReason, error) {
	err := job.Validate()
	if err != nil {
		return nil, err
	}
	for _, program := range e.programs {
		if _, err := exec.LookPath(program); err != nil {
			return nil, fmt.Errorf("there is no %s on PATH; install %s, or name another engine: --via takes %s",
				program, e.provider, Names())
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	from, to := io.Pipe()
	ended := make(chan FailureReason)
	go func() {
		reason := e.run(ctx, job, to)
		to.Close()
		ended <- reason
	}()
	err = read(from)
	cancel() // in case read returned early
	from.Close()
	return <-ended, err
}

// The fan-out, the user and the connection method come from the engine's own configuration.

func runClush(ctx context.Context, job Job, output io.Writer) FailureReason {
	return runLabelled(ctx, job, output,
		"clush", "--hostfile=/dev/stdin", "--nostdin", "--color=never",
		"--option=maxrc=no", // so that its exit code is not that of a host
		"--connect_timeout="+seconds(job.Timeout/3), "--command_timeout="+seconds(job.Timeout),
	)
}

func runPdsh(ctx context.Context, job Job, output io.Writer) FailureReason {
	return runLabelled(ctx, job, output,
		"pdsh", "-w", "-",
		"-b", // one SIGINT ends it and its connections
		"-K", // labels keep their domain
		"-t", seconds(job.Timeout/3), "-u", seconds(job.Timeout),
	)
}

// runLabelled is for an engine that puts the host name on each line, and continues when a host fails.
func runLabelled(ctx context.Context, job Job, output io.Writer, args ...string) FailureReason {
	end := process{args: append(args, "--", job.Command), hosts: job.Hosts, stdout: output}.run(ctx)
	_, _ = output.Write(append([]byte("\n"), end.stderr...)) // if the reader has stopped, it reports its own error
	return func(string) string { return end.failure }
}
