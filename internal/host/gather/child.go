package gather

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/sys/child"
)

// gathering streams facts. At the deadline it is killed and not waited for.
const gathering child.Kind = "IBDOCTOR_GATHER"

// exitUnknown is the exit code of a child that gives no facts.
const exitUnknown = 3

// orphanTime is how long a child outlives the deadline if its parent is not there to kill it.
const orphanTime = 200 * time.Millisecond

// maxLateness is how long after the deadline a process may wake, and still have been running until then.
const maxLateness = 500 * time.Millisecond

// ErrSuspended means that the time ran out while the process was stopped, which says nothing of the adapter.
var ErrSuspended = errors.New("it was suspended while it read the host; run it again")

// markEnding records in a held file that its holder has been told to end. One that holds it after that is stuck
// in the kernel, unlike one that is only suspended. A hole takes no room, so this works on a full disk.
func markEnding(held *os.File) { _ = held.Truncate(1) }

// ServeIfChild does the gathering and exits, if this process was started for
// that. A program that calls [Read] must call it before anything else.
func ServeIfChild() {
	var j job
	if !gathering.Received(&j, exitUnknown) {
		return
	}
	time.AfterFunc(j.Deadline+orphanTime, func() { // in case the parent is gone
		const firstInherited = 3
		for i := range j.Held {
			markEnding(os.NewFile(uintptr(firstInherited+i), "held"))
		}
		os.Exit(exitUnknown)
	})
	run(context.Background(), j, os.Stdout)
	os.Exit(0)
}

// Read gathers the facts of this machine or, if root is not empty, of the copy
// under that absolute path. What has not been read by the deadline is marked as timed out.
// The child takes over any files that are given, and holds them for as long as it exists.
// They are given a size when it is told to end.
func Read(ctx context.Context, root string, wants Wants, deadline time.Duration, held ...*os.File) (*host.Facts, error) {
	j := job{Root: cmp.Or(root, "/"), Live: root == "", Wants: wants, Deadline: deadline, Held: len(held)}
	parts, sink, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer parts.Close()
	reader, err := j.startChild(sink, held)
	for _, file := range held {
		defer file.Close()
	}
	if err == nil {
		sink.Close()
		defer func() {
			if reader.Process.Kill() == nil { // it has usually ended by now
				for _, file := range held {
					markEnding(file)
				}
			}
		}()
	} else { // without /proc, or at a limit on processes, a result beats a refusal
		go func() {
			defer sink.Close()
			run(ctx, j, sink)
		}()
	}

	continued := make(chan os.Signal, 1)
	signal.Notify(continued, syscall.SIGCONT)
	defer signal.Stop(continued)
	end := time.Now().Add(j.Deadline)
	if err := parts.SetReadDeadline(end); err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { parts.Close() })()
	facts := host.NewFacts()
	facts.Live, facts.FunctionCount, facts.DeviceCount = j.Live, timedOut[int](), timedOut[int]()
	if j.Live {
		facts.Name, _ = os.Hostname() // a nameless report is still a report
	}
	for stream := json.NewDecoder(parts); ; {
		switch err := stream.Decode(facts); {
		case err == nil:
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case errors.Is(err, os.ErrDeadlineExceeded) && (len(continued) > 0 || time.Since(end) > maxLateness): // a frozen cgroup sends no signal
			return nil, ErrSuspended
		case errors.Is(err, os.ErrDeadlineExceeded):
			facts.TimedOut = true
			return facts, nil
		case errors.Is(err, io.EOF) && (reader == nil || reader.Wait() == nil):
			return facts, nil
		default:
			return nil, child.Died(err)
		}
	}
}

func (j job) startChild(out *os.File, held []*os.File) (*exec.Cmd, error) {
	reader, err := gathering.Command(j)
	if err != nil {
		return nil, err
	}
	reader.Stdout, reader.ExtraFiles = out, held
	return reader, reader.Start()
}
