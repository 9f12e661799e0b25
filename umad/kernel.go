package umad

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
	"syscall"
	"time"
	"unsafe"

	"github.com/ibdoctor/ibdoctor/umad/mad"
)

// This file holds all that is used of the kernel's ABI: include/uapi/rdma/ib_user_mad.h.

// ioctlRegisterAgent2 is _IOWR(0x1b, 4, struct ib_user_mad_reg_req2). PowerPC
// numbers the direction bits differently, but read with write comes out equal.
const ioctlRegisterAgent2 = 0xc0281b04

// registration is struct ib_user_mad_reg_req2.
type registration struct {
	agent        uint32
	qp           uint32
	class        uint8
	classVersion uint8
	_            uint16
	_            uint32    // flags
	_            [2]uint64 // methods to receive: none, or a local OpenSM would lose them
	_            uint32    // OUI
	rmppVersion  uint8
	_            [3]uint8
}

// Offsets in struct ib_user_mad_hdr, which precedes every MAD read or written.
const (
	offsetAgent     = 0
	offsetStatus    = 4
	offsetTimeout   = 8
	offsetRetries   = 12
	offsetLength    = 16
	offsetQP        = 20
	offsetQKey      = 24
	offsetLID       = 28
	offsetSL        = 30
	offsetPKeyIndex = 56
	headerSize      = 64
	recordSize      = headerSize + mad.Size
)

const generalServicesQKey = 0x80010000

// characterDevice is an open /dev/infiniband/umadN.
type characterDevice struct{ *os.File }

func openDevice(path string) (Device, error) {
	file, err := os.OpenFile(path, os.O_RDWR|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	return characterDevice{file}, nil
}

func (d characterDevice) Register(class mad.Class) (uint32, error) {
	request := registration{qp: class.QP(), class: uint8(class), classVersion: class.Version()}
	if class == mad.SubnetAdministration {
		request.rmppVersion = 1 // the kernel then joins a table's segments; it refuses this for our other classes
	}
	// File.Fd would make reads blocking, and Close could then not end one.
	raw, err := d.SyscallConn()
	if err != nil {
		return 0, err
	}
	errno := syscall.EINTR
	for err == nil && errno == syscall.EINTR {
		err = raw.Control(func(fd uintptr) {
			_, _, errno = syscall.Syscall(syscall.SYS_IOCTL, fd, ioctlRegisterAgent2, uintptr(unsafe.Pointer(&request)))
		})
	}
	if err == nil && errno != 0 {
		err = &os.PathError{Op: "register an agent on", Path: d.Name(), Err: errno}
	}
	return request.agent, err
}

// frame puts the kernel's header before a MAD. The kernel does the resending.
func frame(agent, qp uint32, to Address, timeout time.Duration, retries int, packet []byte) []byte {
	host, wire := binary.NativeEndian, binary.BigEndian
	header := make([]byte, headerSize, recordSize)
	host.PutUint32(header[offsetAgent:], agent)
	// With a timeout of zero the kernel would throw the reply away.
	host.PutUint32(header[offsetTimeout:], uint32(max(timeout.Milliseconds(), 1)))
	host.PutUint32(header[offsetRetries:], uint32(retries))
	wire.PutUint32(header[offsetQP:], qp)
	if qp != 0 {
		wire.PutUint32(header[offsetQKey:], generalServicesQKey)
	}
	wire.PutUint16(header[offsetLID:], uint16(to.LID))
	header[offsetSL] = to.ServiceLevel
	host.PutUint16(header[offsetPKeyIndex:], to.PKeyIndex)
	return append(header, packet...)
}

// readRecord reads one message. A table that does not fit stays at the head of the
// queue, and the failed read leaves its length in the header.
func readRecord(from io.Reader) ([]byte, error) {
	record := make([]byte, recordSize)
	for {
		n, err := from.Read(record)
		needed := int(binary.NativeEndian.Uint32(record[offsetLength:]))
		if !errors.Is(err, syscall.ENOSPC) || needed <= len(record) {
			return record[:n], err
		}
		record = make([]byte, needed)
	}
}

// unframe splits what one read returned. A request that timed out comes back
// as a successful read, with a status and only the header of its MAD.
func unframe(record []byte) (packet []byte, status syscall.Errno) {
	if len(record) < headerSize {
		return nil, syscall.EPROTO
	}
	return record[headerSize:], syscall.Errno(binary.NativeEndian.Uint32(record[offsetStatus:]))
}
