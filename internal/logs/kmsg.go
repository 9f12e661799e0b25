package logs

import (
	"bytes"
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/ibdoctor/ibdoctor/internal/input"
)

// KernelDevice is where Linux offers its log.
const KernelDevice = "/dev/kmsg"

const kernelBuffer = "the kernel's buffer"

// ReadKernel returns what the running kernel has logged so far. On most systems
// the error matches [os.ErrPermission] for all but root.
func ReadKernel() (Log, error) {
	log, err := readDevice()
	// Before Linux 3.5 the device is for root to write to, and a read of it is invalid.
	unusable := errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.EACCES) || errors.Is(err, syscall.EINVAL) && log.Lines == 0
	if !unusable {
		return log, err
	}
	log, bufferErr := readBuffer()
	if errors.Is(bufferErr, syscall.ENOSYS) || errors.Is(bufferErr, os.ErrPermission) && os.Geteuid() == 0 {
		return log, err // a container forbids the call, and sudo would not help
	}
	return log, bufferErr
}

// readBuffer asks through syslog(2), as dmesg did before there was a device to read.
func readBuffer() (Log, error) {
	size, err := unix.Klogctl(unix.SYSLOG_ACTION_SIZE_BUFFER, nil)
	if err != nil {
		return Log{}, os.NewSyscallError("syslog", err)
	}
	// The text is longer than the ring, by each line's priority and time.
	buffer := make([]byte, 2*size)
	n, err := unix.Klogctl(unix.SYSLOG_ACTION_READ_ALL, buffer)
	if err != nil {
		return Log{}, os.NewSyscallError("syslog", err)
	}
	if n == 0 {
		return Log{}, errors.New(kernelBuffer + " is empty, as after dmesg -c")
	}
	return Read(kernelBuffer, bytes.NewReader(buffer[:n]))
}

func readDevice() (Log, error) {
	// An os.File would wait for new records instead of reporting the end.
	fd, err := syscall.Open(KernelDevice, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if err != nil {
		return Log{}, &os.PathError{Op: "open", Path: KernelDevice, Err: err}
	}
	defer syscall.Close(fd)
	return readRecords(func(buffer []byte) (int, error) { return syscall.Read(fd, buffer) })
}

// readRecords drains a source that gives one record for each read.
func readRecords(read func([]byte) (int, error)) (Log, error) {
	var k keeper
	m := messages{found: k.add}
	lines, err := drain(read, func(line []byte, number int) {
		if at, _ := keywords().find(line); at >= 0 || m.awaitsDump() {
			m.undress(input.Clean(string(line)), Record{Line: number})
		}
	})
	m.flush()
	return k.log(KernelDevice, lines), err
}

func drain(read func([]byte) (int, error), found func(line []byte, number int)) (lines int, err error) {
	const longestRecord = 8192 // the kernel skips one that does not fit
	buffer := make([]byte, longestRecord)
	for {
		n, err := read(buffer)
		switch {
		case errors.Is(err, syscall.EPIPE), errors.Is(err, syscall.EINTR):
			continue // EPIPE: the ring overtook us, and reading resumes at its start
		case errors.Is(err, syscall.EAGAIN):
			return lines, nil
		case err != nil:
			return lines, &os.PathError{Op: "read", Path: KernelDevice, Err: err}
		case n == 0 && lines == 0:
			return lines, errors.New(KernelDevice + " is empty, as in a container that masks it")
		case n == 0:
			return lines, nil
		}
		lines++
		// The lines after the first are KEY=value properties.
		line, _, _ := bytes.Cut(buffer[:n], []byte("\n"))
		found(line, lines)
	}
}
