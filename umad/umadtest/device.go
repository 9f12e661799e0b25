// Package umadtest simulates a fabric, for tests of code that uses package umad.
//
// A fabric is a [Func], which responds to one request. [Open] returns a real client whose requests
// reach that function through the real encoding. [Fabric] builds such a function from switches, HCAs
// and cables. Timeouts and delays use package time, so they cost nothing under testing/synctest.
package umadtest

import (
	"encoding/binary"
	"errors"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/ibdoctor/ibdoctor/umad"
	"github.com/ibdoctor/ibdoctor/umad/mad"
)

// A Func responds to one try of a request by filling in its attribute. It returns [umad.ErrNoAnswer] to drop
// the try, a [mad.Status] to refuse it, and a [syscall.Errno] to fail the write. A device calls it for one try at a time.
type Func func(*Request) error

// Open returns a client of a simulated fabric.
func Open(options umad.Options, fabric Func) *umad.Client {
	device := NewDevice(fabric)
	return umad.NewClient(device, device, options)
}

// NewDevice returns a device that retries and times out as the kernel's does.
func NewDevice(fabric Func) umad.Device {
	return &device{fabric: fabric, records: make(chan []byte), closed: make(chan struct{}), waiting: map[uint32]chan []byte{}}
}

type device struct {
	mu      sync.Mutex
	fabric  Func
	waiting map[uint32]chan []byte // for a response, by transaction ID

	records chan []byte
	unread  []byte // a record that did not fit the reader's buffer
	closing sync.Once
	closed  chan struct{}
}

// header is struct ib_user_mad_hdr.
type header struct {
	Agent, Status, TimeoutMS, Retries, Length uint32

	_         [8]byte
	LID       [2]byte // big-endian
	SL        uint8
	_         [25]byte
	PKeyIndex uint16
	_         [6]byte
}

func (d *device) Register(class mad.Class) (uint32, error) { return uint32(class), nil }

func (d *device) Close() error {
	d.closing.Do(func() { close(d.closed) })
	return nil
}

func (d *device) Read(buffer []byte) (int, error) {
	if d.unread == nil {
		select {
		case d.unread = <-d.records:
		case <-d.closed:
			return 0, &os.PathError{Op: "read", Path: "umadtest", Err: os.ErrClosed}
		}
	}
	n := copy(buffer, d.unread)
	if n < len(d.unread) {
		return 0, &os.PathError{Op: "read", Path: "umadtest", Err: syscall.ENOSPC}
	}
	d.unread = nil
	return n, nil
}

func (d *device) Write(record []byte) (int, error) {
	var h header
	size, err := binary.Decode(record, binary.NativeEndian, &h)
	if err != nil || len(record) != size+mad.Size {
		return 0, &os.PathError{Op: "write", Path: "umadtest", Err: syscall.EINVAL}
	}
	t := &transaction{device: d, header: h, packet: slices.Clone(record[size:]), responses: make(chan []byte, 1)}
	t.id, _ = mad.Transaction(t.packet)
	d.mu.Lock()
	d.waiting[t.id] = t.responses
	d.mu.Unlock()
	if err := t.try(); err != nil {
		return 0, &os.PathError{Op: "write", Path: "umadtest", Err: err}
	}
	go t.await()
	return len(record), nil
}

// A transaction is a request with all its tries.
type transaction struct {
	*device
	id        uint32
	header    header
	packet    []byte
	responses chan []byte
	noTimeout bool
}

func (t *transaction) try() error {
	r, encode := decode(t.header, slices.Clone(t.packet))
	var err error = mad.Unsupported
	if r.Attribute != nil {
		t.mu.Lock()
		err = t.fabric(r)
		t.mu.Unlock()
	}
	t.noTimeout = r.NoTimeout
	status, refused := errors.AsType[mad.Status](err)
	if errors.Is(err, umad.ErrNoAnswer) {
		return nil
	} else if err != nil && !refused {
		return err
	}
	response := encode()
	binary.BigEndian.PutUint16(response[offsetStatus:], uint16(status))
	binary.BigEndian.PutUint32(response[offsetTransaction:], t.header.Agent) // the kernel's half
	time.AfterFunc(r.Delay, func() { t.receive(t.id, response) })
	return nil
}

// receive matches a response by its transaction ID alone, as the kernel does.
func (d *device) receive(id uint32, response []byte) {
	d.mu.Lock()
	defer d.mu.Unlock()
	select {
	case d.waiting[id] <- response:
	default:
	}
}

// await delivers the first response to any try, or else the timeout.
func (t *transaction) await() {
	var response []byte
	for retries := t.header.Retries; response == nil; retries-- {
		var timeout <-chan time.Time
		if !t.noTimeout {
			timeout = time.After(time.Duration(t.header.TimeoutMS) * time.Millisecond)
		}
		select {
		case <-t.closed:
			return
		case response = <-t.responses:
		case <-timeout:
			if retries == 0 || t.try() != nil {
				t.header.Status, response = uint32(syscall.ETIMEDOUT), t.packet[:offsetMKey] // only the MAD's header
			}
		}
	}
	t.mu.Lock()
	delete(t.waiting, t.id)
	t.mu.Unlock()
	t.header.Length = uint32(binary.Size(t.header) + len(response))
	record, _ := binary.Append(nil, binary.NativeEndian, t.header) // its size is fixed
	select {
	case t.records <- append(record, response...):
	case <-t.closed:
	}
}
