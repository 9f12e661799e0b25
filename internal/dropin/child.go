package dropin

import (
	"encoding/json"
	"errors"
	"os"
	"syscall"
	"time"

	"github.com/ibdoctor/ibdoctor/internal/sys/bounded"
	"github.com/ibdoctor/ibdoctor/internal/sys/child"
)

// serving gives up on threads that are stuck, hands back an Outcome, and need not end.
const serving child.Kind = "IBDOCTOR_DROP_IN"

// exitPatience lets a healthy child be reaped: a container may have no init to do it.
const exitPatience = 250 * time.Millisecond

var (
	errNoChild = errors.New("cannot start a process")
	errNoJob   = errors.New("not a job for a drop-in")
)

type job struct {
	Tool    string
	Session *session
	Request request
}

// ServeIfChild serves a request and exits, if this process was started for that.
func ServeIfChild() {
	var j job
	if !serving.Received(&j, ExitFailure) {
		return
	}
	_ = json.NewEncoder(os.Stdout).Encode(j.Session.end(j.Request.serve(j.Session))) // it fails only once nobody is listening
	os.Exit(0)
}

// UnmarshalJSON takes two passes, because the tool's name decides the request's type.
func (j *job) UnmarshalJSON(encoded []byte) error {
	var header struct{ Tool string }
	err := json.Unmarshal(encoded, &header)
	tool, known := Find(header.Tool)
	if err != nil || !known {
		return errNoJob
	}
	type fields job // without this method
	*j = job{Session: new(session), Request: tool.newRequest()}
	if json.Unmarshal(encoded, (*fields)(j)) != nil || j.Session == nil || j.Request == nil {
		return errNoJob
	}
	return nil
}

// delegate has a child do the job, and gives up on one that outlasts its own deadlines.
func (j job) delegate(patience time.Duration) (Outcome, error) {
	server, err := serving.Command(j)
	if err != nil {
		return Outcome{}, err
	}
	server.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	answer, err := server.StdoutPipe()
	if err != nil || server.Start() != nil {
		return Outcome{}, errNoChild
	}
	defer answer.Close()
	outcome, err := bounded.Within(patience, func() (outcome Outcome, err error) {
		if err = json.NewDecoder(answer).Decode(&outcome); err != nil {
			err = child.Died(err)
		}
		return outcome, err
	})
	_, _ = bounded.Within(exitPatience, server.Process.Wait) // how it ends adds nothing to its answer
	return outcome, err
}
