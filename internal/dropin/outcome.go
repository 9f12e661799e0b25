package dropin

import (
	"errors"
	"fmt"
)

// The originals' exit codes.
const (
	exitUsage   = 2
	ExitFailure = 255
)

// An Outcome is a run's output and exit code. Its text is raw, and may hold
// whatever a device or an argument does.
type Outcome struct {
	Stdout, Stderr []byte
	Hint           string // one line for a person, which a script must not see
	Code           int
}

// errDone stops a run whose outcome is complete, as it is after --help or a reported failure.
var errDone = errors.New("done")

// An ibError is a failure that infiniband-diags reports on standard output.
type ibError struct {
	function string // of the original, which --debug shows
	text     string
}

func (e ibError) Error() string { return e.text }

func (s *session) printf(format string, args ...any) {
	s.Outcome.Stdout = fmt.Appendf(s.Outcome.Stdout, format, args...)
}

func (s *session) eprintf(format string, args ...any) {
	s.Outcome.Stderr = fmt.Appendf(s.Outcome.Stderr, format, args...)
}

// ibwarn writes a line in the form of libibmad's warnings.
func (s *session) ibwarn(function, format string, args ...any) {
	s.eprintf("ibwarn: [%d] %s: %s\n", s.PID, function, fmt.Sprintf(format, args...))
}

// ibpanic writes a line in the form of libibmad's fatal errors. The run goes on.
func (s *session) ibpanic(format string, args ...any) {
	s.eprintf("ibpanic: [%d] main: %s\n", s.PID, fmt.Sprintf(format, args...))
	s.Outcome.Code = ExitFailure
}

// hint replaces any earlier hint, so the one nearest to the failure is shown.
func (s *session) hint(format string, args ...any) { s.Outcome.Hint = fmt.Sprintf(format, args...) }

// end reports the error, if any, that stopped the run.
func (s *session) end(err error) Outcome {
	if err == nil || errors.Is(err, errDone) {
		return s.Outcome
	}
	switch failure, isIBError := errors.AsType[ibError](err); {
	case !isIBError:
		s.eprintf("%s: %v\n", s.Program, err)
	case s.Debug:
		s.printf("%s: iberror: [pid %d] %s: failed: %s\n", s.Program, s.PID, failure.function, failure.text)
	default:
		s.printf("%s: iberror: failed: %s\n", s.Program, failure.text)
	}
	s.Outcome.Code = ExitFailure
	return s.Outcome
}
