package dropin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/term"

	"github.com/ibdoctor/ibdoctor/internal/sys/bounded"
	"github.com/ibdoctor/ibdoctor/umad"
	"github.com/ibdoctor/ibdoctor/umad/mad"
)

// What libibmad does unless it is told otherwise.
const (
	defaultTimeout = time.Second
	tries          = 3
)

// sminfo is a request to query an SM.
type sminfo struct {
	Device *string // nil to choose one
	Port   int32   // zero to choose one

	Address *string // nil for the port's own SM
	Form    addressForm

	Timeout   time.Duration // of one try; zero for the default
	MKey      mad.MKey
	PKeyIndex uint16
}

func (r *sminfo) options(s *session) []option {
	const onlyForSet = "accepted; only a Set would use it"
	return []option{
		{letter: 'C', name: "Ca", value: "DEVICE", help: "send from this device", set: r.setDevice},
		{letter: 'P', name: "Port", value: "NUMBER", help: "send from this port", set: r.setPort},
		{letter: 'L', name: "Lid", help: "the address is a LID; this is the default", set: store(&r.Form, byLID)},
		{letter: 'D', name: "Direct", help: "the address is a directed route, such as 0,1,5", set: store(&r.Form, byRoute)},
		{letter: 'G', name: "Guid", help: "the address is a port's GUID, which the SA looks up", set: store(&r.Form, byGUID)},
		{letter: 't', name: "timeout", value: "MS", help: "wait this long in each of three tries (1000)", set: r.setTimeout},
		{letter: 'y', name: "m_key", value: "KEY", help: "send this M_Key; if it is no number, ask on the terminal", set: r.setMKey},
		{letter: 'z', name: "config", value: "FILE", help: "read this after " + defaultConfig, set: func(name string) error {
			if err := r.configure(s, name); err != nil {
				s.hint("the settings were not read: %v", err)
			}
			return nil
		}},
		{letter: 'e', name: "errors", help: "accepted; the cause of a failure is always shown", set: ignore},
		{letter: 's', name: "state", value: "N", help: onlyForSet, set: ignore},
		{letter: 'p', name: "priority", value: "N", help: onlyForSet, set: ignore},
		{letter: 'a', name: "activity", value: "N", help: onlyForSet, set: ignore},
	}
}

func (r *sminfo) setDevice(name string) error {
	r.Device = &name
	return nil
}

func (r *sminfo) setPort(number string) error {
	r.Port = int32(strtoul(number))
	return nil
}

func (r *sminfo) setTimeout(milliseconds string) error {
	n := scanNumber(milliseconds, 0)
	if !n.valid() || n.signed() <= 0 || n.signed() > math.MaxInt32 {
		return badValue(`Invalid timeout "%s".  Timeout requires a positive integer value < %d.`, milliseconds, math.MaxInt32)
	}
	r.Timeout = time.Duration(n.signed()) * time.Millisecond
	return nil
}

func (r *sminfo) setMKey(key string) error {
	n := scanNumber(key, 0)
	if !n.valid() {
		typed, err := readPassword("M_Key: ")
		n = scanNumber(typed, 0)
		if err != nil || !n.valid() {
			return badValue("Bad M_Key")
		}
	}
	r.MKey = mad.MKey(n.unsigned())
	return nil
}

func (r *sminfo) parse(s *session, args []string) error {
	_ = r.configure(s, filepath.Join(s.Root, defaultConfig)) // most hosts have none
	operands, err := s.parseFlags(r.options(s), &r.PKeyIndex, args)
	if err != nil {
		return err
	}
	if len(operands) > 1 && atoi(operands[1]) != 0 {
		s.eprintf("%s: the modifier %s would send a Set, which changes the SM's state, and ibdoctor only reads; "+
			"leave it out, or use the sminfo of infiniband-diags\n", s.Program, operands[1])
		return failed("Set refused")
	}
	if len(operands) > 0 {
		r.Address = &operands[0]
	}
	return nil
}

// failed is an error of sminfo's main function.
func failed(format string, args ...any) error { return ibError{"main", fmt.Sprintf(format, args...)} }

func (r *sminfo) timeout() time.Duration { return cmp.Or(r.Timeout, defaultTimeout) }

// queryTimeout bounds one query. The client bounds its wait for the reply, but the local firmware can hold up the sending.
func (r *sminfo) queryTimeout(deadline time.Duration) time.Duration {
	return deadline + tries*r.timeout()
}

func (r *sminfo) maxDuration(deadline time.Duration) time.Duration {
	const stepsToOpen, queries = 5, 2
	return stepsToOpen*deadline + queries*r.queryTimeout(deadline)
}

func (r *sminfo) serve(s *session) error {
	from, err := r.localPort(s)
	if err != nil {
		return r.failToOpen(s, err)
	}
	options := umad.Options{Timeout: r.timeout(), Tries: tries, MKey: r.MKey}
	client, err := bounded.Within(s.Deadline, func() (*umad.Client, error) { return from.open(options) })
	if err != nil {
		return r.failToOpen(s, err)
	}
	defer func() { go client.Close() }() // which may block too, and is not worth waiting for

	to, err := r.resolve(s, client, from)
	if err != nil {
		s.hintUnreachable(from, err)
		return failed("can't resolve destination port %s", *r.Address)
	}
	info, err := bounded.Within(r.queryTimeout(s.Deadline), func() (info mad.SMInfo, err error) {
		err = client.Get(context.Background(), to.address(), &info, 0)
		return info, err
	})
	if err != nil {
		s.ibwarn("mad_rpc", "_do_madrpc failed; dport (%s): %v", to, err)
		s.hintUnreachable(from, err)
		return failed("query")
	}
	s.printf("sminfo: sm lid %d sm guid %#x, activity count %d priority %d state %d %s\n",
		uint16(to.lid), uint64(info.GUID), info.Activity, info.Priority, uint8(info.State), smStateName(info))
	return nil
}

func (r *sminfo) failToOpen(s *session, err error) error {
	device := "(null)"
	if r.Device != nil {
		device = *r.Device
	}
	s.ibwarn("mad_rpc_open_port", "can't open UMAD port (%s:%d): %v", device, r.Port, err)
	if !errors.Is(err, errNoPort) { // whose hint is given already
		s.hintUnopened(err)
	}
	return failed("Failed to open '%s' port '%d'", device, r.Port)
}

func smStateName(info mad.SMInfo) string {
	names := []string{"SMINFO_NOTACT", "SMINFO_DISCOVER", "SMINFO_STANDBY", "SMINFO_MASTER"}
	if int(info.State) >= len(names) {
		return "???"
	}
	return names[info.State]
}

// readPassword reads a line from the controlling terminal, with no echo.
func readPassword(prompt string) (string, error) {
	terminal, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		return "", err
	}
	defer terminal.Close()
	fmt.Fprint(terminal, prompt)
	defer fmt.Fprintln(terminal)
	line, err := term.ReadPassword(int(terminal.Fd()))
	return string(line), err
}
