package dropin

import (
	"errors"
	"io/fs"
	"slices"
	"syscall"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/sys/bounded"
	"github.com/ibdoctor/ibdoctor/internal/words"
	"github.com/ibdoctor/ibdoctor/umad"
	"github.com/ibdoctor/ibdoctor/umad/mad"
)

func listed(names []string) string {
	const maxListed = 8
	return words.Names(slices.Sorted(slices.Values(names)), maxListed, func(name string) string { return name })
}

func (s *session) hintNoDevice(all deviceList) {
	if len(all.others) > 0 {
		s.hint("there is no InfiniBand or RoCE device; for %s, run ibdoctor", listed(all.others))
		return
	}
	s.hint("there is no RDMA device: there is no HCA, or its driver has not started; run ibdoctor to see which")
}

func (s *session) hintUnknownDevice(all deviceList, name string) {
	switch {
	case slices.Contains(all.others, name):
		s.hint("%s is neither InfiniBand nor RoCE; run ibdoctor status %[1]s", name)
	case slices.Contains(all.names, name):
		s.hint("%s shows no ports, as while its driver starts or stops; run ibdoctor status %[1]s", name)
	case len(all.names) == 0:
		s.hintNoDevice(all)
	default:
		s.hint("there is no device %q; this host has %s", name, listed(all.names))
	}
}

func (s *session) hintUnreadable(err error) {
	if errors.Is(err, bounded.ErrTimeout) {
		s.hint("a read of sysfs is stuck, as when an adapter's firmware hangs; run sudo ibdoctor")
		return
	}
	s.hint("ibdoctor status shows as much of a device as can be read")
}

// hintUnopened tells apart the causes that sminfo reports as "Failed to open".
func (s *session) hintUnopened(err error) {
	switch {
	case errors.Is(err, errNoUmad):
		s.hint("ib_umad is not loaded; add it to /etc/modules-load.d, and load it now, which interrupts nothing: sudo modprobe ib_umad")
	case errors.Is(err, errEthernet):
		s.hint("RoCE has no SM; if this host has an InfiniBand port too, name it with -C and -P")
	case errors.Is(err, errNoUsablePort):
		s.hint("every candidate port is disabled, missing or not InfiniBand; ibstat lists them")
	case errors.Is(err, fs.ErrPermission):
		s.hint("only root may send MADs here; run it with sudo")
	case errors.Is(err, errNoUmadDevice):
		s.hint("the port's umad device is missing from /dev/infiniband; a container must be given that directory")
	default:
		s.hintUnreadable(err)
	}
}

// hintUnreachable tells apart the causes that sminfo reports as "query" and "can't resolve".
func (s *session) hintUnreachable(from localPort, err error) {
	switch invalid, isInvalid := errors.AsType[badAddress](err); {
	case isInvalid:
		s.hint("%v", invalid)
	case errors.Is(err, bounded.ErrTimeout):
		s.hintUnreadable(err)
	case from.state == ib.Down:
		s.hint("%s has no link; run ibdoctor, or name another port with -C and -P", from)
	case from.smLID == 0:
		s.hint("no SM has configured %s; sudo ibdoctor sm looks for one, and says how to start one", from)
	case errors.Is(err, mad.Unsupported):
		s.hint("the node responds, but runs no SM; sudo ibdoctor sm says whether one has died")
	case errors.Is(err, umad.ErrNoAnswer):
		s.hint("no SM responds: it is absent, hung or unreachable, or needs an M_Key; sudo ibdoctor sm says which")
	case errors.Is(err, syscall.EINVAL): // the kernel checks the first hop
		s.hint("a route starts with 0 and the port that it leaves by, as in 0,%d", from.number)
	}
}
