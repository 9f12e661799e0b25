package dropin

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/ibdoctor/ibdoctor/internal/bounded"
)

// A process with a thread stuck in sick firmware cannot exit. So a request is
// served by a child, which gives up on such threads and holds none of the
// caller's streams. It hands back an Outcome, and need not end.

const (
	// jobVariable carries the job, and marks a process as the child.
	jobVariable = "IBDOCTOR_DROP_IN"
	// exitPatience lets a healthy child be reaped: a container may have no init to do it.
	exitPatience = 250 * time.Millisecond
)

var errNoChild = errors.New("cannot start a process")

type job struct {
	Tool    string
	Session *session
	Request request
}

// ServeIfChild serves a request and exits, if this process was started for that.
func ServeIfChild() {
	encoded, isChild := os.LookupEnv(jobVariable)
	if !isChild {
		return
	}
	j, ok := decodeJob([]byte(encoded))
	if !ok {
		fmt.Fprintf(os.Stderr, "ibdoctor: %s is for internal use; unset it\n", jobVariable)
		os.Exit(ExitFailure)
	}
	_ = json.NewEncoder(os.Stdout).Encode(j.Session.end(j.Request.serve(j.Session))) // it fails only once nobody is listening
	os.Exit(0)
}

// decodeJob takes two passes, because the tool's name decides the request's type.
func decodeJob(encoded []byte) (job, bool) {
	var header struct{ Tool string }
	err := json.Unmarshal(encoded, &header)
	tool, known := Find(header.Tool)
	if err != nil || !known {
		return job{}, false
	}
	j := job{Session: new(session), Request: tool.newRequest()}
	err = json.Unmarshal(encoded, &j)
	return j, err == nil && j.Session != nil && j.Request != nil
}

// delegate has a child do the job, and gives up on one that outlasts its own deadlines.
func (j job) delegate(patience time.Duration) (Outcome, error) {
	encoded, err := json.Marshal(j)
	if err != nil {
		return Outcome{}, err
	}
	child := exec.Command("/proc/self/exe")
	child.Args[0] = os.Args[0]
	child.Env = append(os.Environ(), jobVariable+"="+string(encoded))
	child.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	answer, err := child.StdoutPipe()
	if err != nil || child.Start() != nil {
		return Outcome{}, errNoChild
	}
	defer answer.Close()
	outcome, err := bounded.Within(patience, func() (outcome Outcome, err error) {
		if err = json.NewDecoder(answer).Decode(&outcome); err != nil {
			err = fmt.Errorf("the process that reads the host was killed or crashed (%w); run the command again", err)
		}
		return outcome, err
	})
	_, _ = bounded.Within(exitPatience, child.Process.Wait) // how it ends adds nothing to its answer
	return outcome, err
}
