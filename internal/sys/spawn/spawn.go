// Package spawn starts and reaps the processes of package child.
// It imports little, so that it can be used before most packages are initialised.
package spawn

import (
	"os"
	"sync"
	"syscall"
	"time"
)

// A Kind of child is named by the environment variable that marks it.
type Kind string

// The kinds of child.
const (
	Gather Kind = "IBDOCTOR_GATHER"
	DropIn Kind = "IBDOCTOR_DROP_IN"
)

// Mark is the value of that variable.
const Mark = "job-on-stdin"

// FirstHeld is the descriptor of the first file that a child holds.
const FirstHeld = 3

// reapWait lets a healthy child be reaped: a container may have no init to do it.
const reapWait = 250 * time.Millisecond

// A Child is another process of this program.
type Child struct {
	*os.Process
	Job    *os.File // writes to its standard input
	Result *os.File // reads its standard output
}

var (
	mu      sync.Mutex
	ahead   = map[Kind]*Child{} // started by Ahead, and not yet taken by Start
	reaping sync.WaitGroup
)

// Ahead starts a child for a later [Start] to return.
func Ahead(kind Kind) {
	if c, err := start(kind, nil); err == nil { // Start tries again
		mu.Lock()
		defer mu.Unlock()
		ahead[kind] = c
	}
}

// Start returns a child that waits for its job, and holds the given files open.
func Start(kind Kind, held []*os.File) (*Child, error) {
	mu.Lock()
	defer mu.Unlock()
	if c := ahead[kind]; c != nil && len(held) == 0 {
		delete(ahead, kind)
		return c, nil
	}
	return start(kind, held)
}

func start(kind Kind, held []*os.File) (*Child, error) {
	stderr, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	defer stderr.Close()
	stdin, job, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	result, stdout, err := os.Pipe()
	if err != nil {
		job.Close()
		return nil, err
	}
	defer stdout.Close()

	attributes := os.ProcAttr{Env: append(os.Environ(), string(kind)+"="+Mark), Files: append([]*os.File{stdin, stdout, stderr}, held...)}
	if len(held) == 0 { // otherwise an orphan has to live on and mark them
		attributes.Sys = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	}
	// This name is valid even if an upgrade has just replaced the binary.
	process, err := os.StartProcess("/proc/self/exe", os.Args[:min(1, len(os.Args))], &attributes)
	if err != nil {
		job.Close()
		result.Close()
		return nil, err
	}
	return &Child{process, job, result}, nil
}

// Reap waits a short time for the child to exit, and reports whether it has.
// Package bounded would do this, but its imports would delay [Ahead].
func (c *Child) Reap() bool {
	exited := make(chan struct{})
	go func() {
		_, _ = c.Wait() // its exit code adds nothing to its result
		close(exited)
	}()
	select {
	case <-exited:
		return true
	case <-time.After(reapWait):
		return false
	}
}

// Dismiss kills a child that is no longer needed, and reaps it in the background.
func (c *Child) Dismiss() {
	_ = c.Kill() // it may have exited already
	reaping.Go(func() { c.Reap() })
}

// Finish dismisses the children that were started ahead in vain, and waits until all dismissed ones are reaped.
func Finish() {
	mu.Lock()
	defer mu.Unlock()
	for _, c := range ahead {
		c.Dismiss()
	}
	clear(ahead)
	reaping.Wait()
}
