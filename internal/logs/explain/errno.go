package explain

import (
	"fmt"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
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

var errnoInText = lazy.Compile(`(?i)(?:err(?:or|no)?|ret|rc|status|code|failed|return(?:ed|s))[ :=(,]+` + errnoNumber + `|[ (]` + errnoNumber + `\)?\.?$`)

// findErrno explains the negative number that a message gives as its result, if any.
func findErrno(text string) string {
	groups := errnoInText().FindStringSubmatch(text)
	if groups == nil {
		return ""
	}
	return decodeErrno(0)(match{groups: []string{groups[1] + groups[2]}})
}
