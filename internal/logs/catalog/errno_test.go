package catalog

import (
	"syscall"
	"testing"
)

func TestParseErrno(t *testing.T) {
	for text, want := range map[string]syscall.Errno{
		": No such device": syscall.ENODEV, ": No such device or address": syscall.ENXIO, "Remote I/O error": syscall.EREMOTEIO, "hello": 0,
	} {
		if got := ParseErrno(text); got != want {
			t.Errorf("%q is %d, want %d", text, got, want)
		}
	}
}
