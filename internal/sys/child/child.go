// Package child runs this program again, to do work that may never end.
//
// A read of sysfs on hung firmware sleeps uninterruptibly, and a process with
// such a thread cannot even exit. A child that holds none of its parent's
// streams can be left behind in that state.
//
// The job goes to the child on its standard input. The child writes
// parts of the result, and the parent merges each with the earlier ones.
package child

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/ibdoctor/ibdoctor/internal/sys/bounded"
	"github.com/ibdoctor/ibdoctor/internal/sys/spawn"
)

const (
	// orphanGrace is how long a child outlives the timeout if its parent is not there to kill it.
	orphanGrace = 200 * time.Millisecond
	// maxLateness is how long after the timeout a process may wake without having been suspended.
	maxLateness = 500 * time.Millisecond
)

// errSuspended means that the time ran out while the process was stopped, which says nothing about the adapter.
var errSuspended = errors.New("it was suspended while it read the host; run it again")

// A Worker is one kind of child process. Its result is a struct whose fields are all exported.
type Worker[Job, Result any] struct {
	Kind        spawn.Kind
	FailureCode int // the exit code of a child that cannot finish
	// Work may call emit any number of times, but from one goroutine at a time.
	Work func(ctx context.Context, job Job, emit func(Result))
}

type request[Job any] struct {
	Job     Job
	Timeout time.Duration
	Held    int // how many files the child inherits
}

// ServeIfChild does the work and exits, if this process was started for that.
// A program that calls [Worker.Run] must call it before anything else.
func (w Worker[Job, Result]) ServeIfChild() {
	mark, isChild := os.LookupEnv(string(w.Kind))
	if !isChild {
		return
	}
	var r *request[Job]
	if mark == spawn.Mark {
		r, _ = next[request[Job]](os.Stdin)
	}
	if r == nil || r.Timeout == 0 {
		fmt.Fprintf(os.Stderr, "ibdoctor: %s is for internal use; unset it\n", w.Kind)
		os.Exit(w.FailureCode)
	}
	var held []*os.File
	for i := range r.Held {
		held = append(held, os.NewFile(uintptr(spawn.FirstHeld+i), "held"))
	}
	time.AfterFunc(r.Timeout+orphanGrace, func() {
		for _, file := range held {
			markKilled(file)
		}
		os.Exit(w.FailureCode)
	})
	w.serve(context.Background(), r.Job, os.Stdout)
	for _, file := range held { // a read that the work has given up on may delay the exit, and is no sign of hung firmware
		file.Close()
	}
	os.Exit(0)
}

func (w Worker[Job, Result]) serve(ctx context.Context, job Job, out io.Writer) {
	w.Work(ctx, job, func(part Result) { send(out, &part) })
	send[Result](out, nil) // a child with a stuck thread never closes the stream
}

// markKilled records in a held file that its holder has been told to exit.
// A process that still holds it after that is stuck in the kernel, not suspended.
// A sparse byte takes no space, so this works on a full disk.
func markKilled(held *os.File) { _ = held.Truncate(1) }

// Run has a child do the job, and merges what it emits into result.
// At the timeout it kills the child, does not wait for it, and returns [bounded.ErrTimeout].
//
// The child keeps the held files open until its work is done, and Run closes them here.
// They get a size of one byte when the child is told to exit.
func (w Worker[Job, Result]) Run(ctx context.Context, job Job, result *Result, timeout time.Duration, held ...*os.File) error {
	for _, file := range held {
		defer file.Close()
	}
	process, err := spawn.Start(w.Kind, held)
	if err != nil { // without /proc, or at a limit on processes, a result is better than a refusal
		return w.runHere(ctx, job, result, timeout)
	}
	defer process.Result.Close()
	go func() { // a large job does not fit in the pipe
		defer process.Job.Close()
		send(process.Job, &request[Job]{job, timeout, len(held)})
	}()
	err = receive(ctx, process.Result, result, timeout)
	switch {
	case err == nil && len(held) == 0:
		process.Dismiss()
	case err == nil && process.Reap():
	case process.Kill() == nil:
		for _, file := range held {
			markKilled(file)
		}
	}
	return err
}

func (w Worker[Job, Result]) runHere(ctx context.Context, job Job, result *Result, timeout time.Duration) error {
	stream, sink, err := os.Pipe()
	if err != nil {
		return err
	}
	defer stream.Close()
	go func() {
		defer sink.Close()
		w.serve(ctx, job, sink)
	}()
	return receive(ctx, stream, result, timeout)
}

func receive[Result any](ctx context.Context, stream *os.File, result *Result, timeout time.Duration) error {
	continued := make(chan os.Signal, 1)
	signal.Notify(continued, syscall.SIGCONT)
	defer signal.Stop(continued)
	deadline := time.Now().Add(timeout)
	if err := stream.SetReadDeadline(deadline); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { stream.Close() })()

	buffered := bufio.NewReader(stream)
	for {
		switch part, err := next[Result](buffered); {
		case err == nil && part == nil:
			return nil
		case err == nil:
			merge(result, part)
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case !errors.Is(err, os.ErrDeadlineExceeded):
			return fmt.Errorf("the process that reads the host was killed or crashed (%w); run the command again", err)
		case len(continued) > 0 || time.Since(deadline) > maxLateness: // a frozen cgroup sends no signal
			return errSuspended
		default:
			return bounded.ErrTimeout
		}
	}
}
