package dropin

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/ibdoctor/ibdoctor/internal/sys/bounded"
	"github.com/ibdoctor/ibdoctor/internal/sys/child"
)

var errNoJob = errors.New("not a job for a drop-in")

var worker = child.Worker[job, Outcome]{
	Variable:    "IBDOCTOR_DROP_IN",
	FailureCode: ExitFailure,
	Work: func(_ context.Context, j job, emit func(Outcome)) {
		err := errNoJob
		if j.Request != nil {
			err = j.Request.serve(&j.Session)
		}
		emit(j.Session.end(err))
	},
}

// ServeIfChild serves a request and exits, if this process was started for that.
func ServeIfChild() { worker.ServeIfChild() }

type job struct {
	Tool    string
	Session session
	Request request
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
	j.Request = tool.newRequest()
	return json.Unmarshal(encoded, (*fields)(j))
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
