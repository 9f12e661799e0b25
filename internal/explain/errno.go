package explain

import (
	"fmt"
	"syscall"

	"golang.org/x/sys/unix"
)

// kernelOnlyErrnos never reach a program, but do reach the log (linux/errno.h).
var kernelOnlyErrnos = map[syscall.Errno]string{
	512: "ERESTARTSYS (interrupted by a signal)",
	515: "ENOIOCTLCMD (no such ioctl)",
	517: "EPROBE_DEFER (the driver asked to be tried again later)",
	524: "ENOTSUPP (not supported)",
}

// nameErrno gives "EIO (input/output error)".
func nameErrno(errno syscall.Errno) string {
	if name := unix.ErrnoName(errno); name != "" {
		return fmt.Sprintf("%s (%s)", name, errno.Error())
	}
	if name, ok := kernelOnlyErrnos[errno]; ok {
		return name
	}
	return "an error number that Linux does not define"
}

// decodeErrno explains the number in a group, which leaves out the minus sign.
func decodeErrno(group int) func(match) string {
	return func(m match) string {
		return fmt.Sprintf("-%s is %s", m.groups[group], nameErrno(syscall.Errno(m.decimal(group))))
	}
}
