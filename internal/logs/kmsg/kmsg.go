// Package kmsg reads the log of the running kernel.
package kmsg

import (
	"bytes"
	"errors"
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/ibdoctor/ibdoctor/internal/logs"
)

// Device is where Linux offers its log.
const Device = "/dev/kmsg"

const kernelBuffer = "the kernel's buffer"

// Read returns what the running kernel has logged so far. On most systems
// the error matches [os.ErrPermission] for all but root, and the filter is then not built.
func Read(filter func() *logs.Filter) (logs.Log, error) {
	log, err := readDevice(filter)
	// Before Linux 3.5 the device is write-only, and only for root.
	unusable := errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.EACCES) || errors.Is(err, syscall.EINVAL) && log.Lines == 0
	if !unusable {
		return log, err
	}
	log, bufferErr := readBuffer(filter)
	if errors.Is(bufferErr, syscall.ENOSYS) || errors.Is(bufferErr, os.ErrPermission) && os.Geteuid() == 0 {
		return log, err // a container forbids the call, and sudo would not help
	}
	return log, bufferErr
}

// readBuffer uses syslog(2), as dmesg did before /dev/kmsg could be read.
func readBuffer(filter func() *logs.Filter) (logs.Log, error) {
	size, err := unix.Klogctl(unix.SYSLOG_ACTION_SIZE_BUFFER, nil)
	if err != nil {
		return logs.Log{}, os.NewSyscallError("syslog", err)
	}
	// The text is longer than the ring, by each line's priority and time.
	buffer := make([]byte, 2*size)
	n, err := unix.Klogctl(unix.SYSLOG_ACTION_READ_ALL, buffer)
	if err != nil {
		return logs.Log{}, os.NewSyscallError("syslog", err)
	}
	if n == 0 {
		return logs.Log{}, errors.New(kernelBuffer + " is empty; dmesg -c may have cleared it")
	}
	return filter().Read(kernelBuffer, bytes.NewReader(buffer[:n]))
}

func readDevice(filter func() *logs.Filter) (logs.Log, error) {
	// An os.File would wait for new records instead of reporting the end.
	fd, err := syscall.Open(Device, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if err != nil {
		return logs.Log{}, &os.PathError{Op: "open", Path: Device, Err: err}
	}
	defer syscall.Close(fd)
	return readRecords(filter(), func(buffer []byte) (int, error) { return syscall.Read(fd, buffer) })
}

// readRecords drains a source that returns one record for each read.
func readRecords(filter *logs.Filter, read func([]byte) (int, error)) (logs.Log, error) {
	const maxRecord = 8192 // the kernel skips one that does not fit
	buffer, empty := make([]byte, maxRecord), true
	return filter.ReadLines(Device, func() ([]byte, error) {
		n, err := read(buffer)
		// EPIPE means that the next record was overwritten. Reading resumes at the oldest.
		for errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.EINTR) {
			n, err = read(buffer)
		}
		switch {
		case errors.Is(err, syscall.EAGAIN):
			return nil, io.EOF
		case err != nil:
			return nil, &os.PathError{Op: "read", Path: Device, Err: err}
		case n == 0 && empty:
			return nil, errors.New(Device + " is empty; a container may be masking it")
		case n == 0:
			return nil, io.EOF
		}
		empty = false
		line, _, _ := bytes.Cut(buffer[:n], []byte("\n")) // the other lines are KEY=value properties
		return line, nil
	})
}
