package umad

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"syscall"
	"testing"
	"unsafe"
)

// Pending counts the requests that the client remembers, and those that hold its window.
func (c *Client) Pending() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.waiting) + len(c.window)
}

func TestRegistrationMatchesTheKernel(t *testing.T) {
	var r registration
	if size := unsafe.Sizeof(r); size != ioctlRegisterAgent2>>16&0x1fff || unsafe.Offsetof(r.class) != 8 || unsafe.Offsetof(r.rmppVersion) != 36 {
		t.Errorf("struct ib_user_mad_reg_req2 has %d bytes, and its class at %d", size, unsafe.Offsetof(r.class))
	}
}

// queuedTable is a message that is too long for a first read.
type queuedTable []byte

func (q queuedTable) Read(buffer []byte) (int, error) {
	if n := copy(buffer, q); n == len(q) {
		return n, nil
	}
	return 0, &os.PathError{Op: "read", Err: syscall.ENOSPC}
}

func TestLongTableIsReadAgain(t *testing.T) {
	table := make([]byte, 5000)
	if _, err := readRecord(queuedTable(table)); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("a header without the length gave %v", err)
	}
	binary.NativeEndian.PutUint32(table[offsetLength:], uint32(len(table)))
	if record, err := readRecord(queuedTable(table)); !bytes.Equal(record, table) {
		t.Errorf("got %d bytes, %v", len(record), err)
	}
}
