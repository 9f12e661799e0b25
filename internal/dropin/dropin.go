// Package dropin stands in for ibstat, ibstatus and sminfo of rdma-core 44: the
// same flags, standard output and exit codes. docs/reference/old-tools.md lists the differences.
//
// Scripts depend on the originals' every quirk, so this package follows their
// rules for numbers, ports and text, and not those of the rest of ibdoctor.
package dropin

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/ibdoctor/ibdoctor/internal/sys/bounded"
	"github.com/ibdoctor/ibdoctor/internal/sys/child"
	"github.com/ibdoctor/ibdoctor/internal/sys/spawn"
	"github.com/ibdoctor/ibdoctor/internal/sys/wire"
)

// A Tool is a program that ibdoctor can stand in for.
type Tool struct {
	Name     string
	Operands string // what follows the name on a usage line
	Summary  string

	newRequest func() request
}

// A request is what a command line asks of a tool. It is sent to the child.
type request interface {
	// parse may read files that the user names, and the terminal, but no device.
	parse(s *session, args []string) error
	// maxDuration is the most time that serving can take. It is zero if no
	// firmware is queried, and then no child is needed.
	maxDuration(deadline time.Duration) time.Duration
	// serve ends in time even if the kernel does not respond.
	serve(s *session) error
}

// Tools lists the drop-ins.
func Tools() []Tool {
	return []Tool{
		{"ibstat", "[FLAG...] [DEVICE [PORT]]", "list the devices and their ports", func() request { return new(ibstat) }},
		{"ibstatus", "[DEVICE[:PORT]...]", "show each port in the kernel's own words", func() request { return new(ibstatus) }},
		{"sminfo", "[FLAG...] [LID | -D PATH | -G GUID]", "query one SM for its state", func() request { return new(sminfo) }},
	}
}

// Find returns the drop-in of this name.
func Find(name string) (Tool, bool) {
	tools := Tools()
	if at := slices.IndexFunc(tools, func(t Tool) bool { return t.Name == name }); at >= 0 {
		return tools[at], true
	}
	return Tool{}, false
}

// A Call is one run of a tool.
type Call struct {
	Program  string        // the name that messages start with
	Version  string        // ibdoctor's
	Root     string        // where sys, dev and etc are: "/" for this machine
	Deadline time.Duration // for reading sysfs
}

// A session is a call in progress.
type session struct {
	Call
	PID     int // of the process that the user started
	Debug   bool
	Outcome Outcome

	tool Tool
}

// Run carries out a command line. A program that calls it must call [ServeIfChild] first.
func (t Tool) Run(call Call, args []string) Outcome {
	s := &session{Call: call, PID: os.Getpid(), tool: t}
	r := t.newRequest()
	if err := r.parse(s, args); err != nil {
		return s.end(err)
	}
	maxDuration := r.maxDuration(call.Deadline)
	if maxDuration == 0 {
		return s.end(r.serve(s))
	}
	var outcome Outcome
	j := job{Tool: t.Name, Session: *s, Request: wire.Append(nil, r)}
	j.Session.tool = Tool{} // a function cannot be sent
	if err := worker.Run(context.Background(), j, &outcome, maxDuration+call.Deadline); err != nil {
		return s.end(err)
	}
	return outcome
}

var errNoJob = errors.New("not a job for a drop-in")

var worker = child.Worker[job, Outcome]{
	Kind:        spawn.DropIn,
	FailureCode: ExitFailure,
	Work:        func(_ context.Context, j job, emit func(Outcome)) { emit(j.Session.end(j.serve())) },
}

// ServeIfChild serves a request and exits, if this process was started for that.
func ServeIfChild() { worker.ServeIfChild() }

type job struct {
	Tool    string
	Session session
	Request []byte // encoded separately, because the tool decides its type
}

func (j *job) serve() error {
	tool, known := Find(j.Tool)
	if !known {
		return errNoJob
	}
	r := tool.newRequest()
	if err := wire.Decode(j.Request, r); err != nil {
		return err
	}
	return r.serve(&j.Session)
}

// beginEach reads devices concurrently, so that a stuck one delays no other.
func beginEach[T any](names []string, read func(name string) (T, error)) []*bounded.Pending[T] {
	results := make([]*bounded.Pending[T], len(names))
	for i, name := range names {
		results[i] = bounded.Begin(func() (T, error) { return read(name) })
	}
	return results
}

// deadline is shared by devices that are read concurrently.
func (s *session) deadline() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), s.Deadline)
}
