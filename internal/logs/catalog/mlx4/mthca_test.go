package mlx4

import (
	"syscall"
	"testing"
)

func TestMthcaHasItsOwnErrnos(t *testing.T) {
	for code, want := range map[int]syscall.Errno{0x01: syscall.EIO, 0x30: syscall.EBADMSG, 0x50: syscall.EINVAL} {
		if got := mthcaStatus(code); got.Errno != want {
			t.Errorf("0x%x is %s", code, got)
		}
	}
}
