package dropin

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// release is the version of rdma-core whose behaviour the drop-ins have.
const release = "44.0"

// parseFlags reads a tool's own flags and those that all of infiniband-diags
// share, and returns the operands. pkeyIndex is where -Y goes.
func (s *session) parseFlags(own []option, pkeyIndex *uint16, args []string) ([]string, error) {
	var options []option
	options = slices.Concat(own, []option{
		{
			letter: 'Y', name: "pkey-idx", value: "INDEX", recent: true,
			help: "use this entry of the P_Key table to query the SA", set: setPKeyIndex(pkeyIndex),
		},
		{letter: 'v', name: "verbose", help: "accepted, and changes nothing", set: ignore},
		{letter: 'd', name: "debug", help: "add the process id to errors", set: store(&s.Debug, true)},
		{letter: 'h', name: "help", help: "show this", set: func(string) error { return s.usage(options) }},
		{letter: 'V', name: "version", help: "show the release that is imitated, and ibdoctor's", set: s.version},
	})
	operands, err := (&getopt{options, args}).operands()
	if invalid, ok := errors.AsType[usageError](err); ok {
		s.eprintf("%s: %v\n", s.Program, invalid)
		err = s.usage(options)
	}
	return operands, err
}

func ignore(string) error { return nil }

func store[T any](variable *T, value T) func(string) error {
	return func(string) error {
		*variable = value
		return nil
	}
}

// badValue is how the originals reject the value of a flag.
func badValue(format string, args ...any) error {
	return ibError{"process_opt", fmt.Sprintf(format, args...)}
}

func setPKeyIndex(index *uint16) func(string) error {
	return func(value string) error {
		n := scanNumber(value, 0)
		if value == "" || !n.valid() || n.signed() < 0 || n.signed() > math.MaxUint16 {
			return badValue(`Invalid P_Key index "%s".  Requires an integer in the range [0, %d].`, value, math.MaxUint16)
		}
		*index = uint16(n.signed())
		return nil
	}
}

func (s *session) usage(options []option) error {
	s.eprintf("Usage: %s %s\n\n", s.Program, s.tool.Operands)
	for _, o := range options {
		s.eprintf("  -%c, --%-18s%s\n", o.letter, o.name+" "+o.value, o.help)
	}
	s.Outcome.Code = exitUsage
	return errDone
}

func (s *session) version(string) error {
	s.eprintf("%s BUILD VERSION: %s (ibdoctor %s)\n", s.Program, release, s.Version)
	return errDone
}
