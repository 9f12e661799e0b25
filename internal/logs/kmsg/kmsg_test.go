package kmsg

import (
	"syscall"
	"testing"

	"github.com/ibdoctor/ibdoctor/internal/logs/catalog/layers"
)

func TestKernelRecords(t *testing.T) {
	const message = "mlx4_core 0000:03:00.0: command 0x13 failed: fw status = 0x1"
	reads := []struct {
		record string
		err    error
	}{
		{"6,1,100,-;usb 1-1: new device\n DEVICE=+mlx4\n", nil},
		{"", syscall.EPIPE},
		{"3,9,200,-;" + message + "\n SUBSYSTEM=pci\n", nil},
		{"", syscall.EAGAIN},
	}
	log, err := readRecords(layers.Filter(), func(buffer []byte) (int, error) {
		next := reads[0]
		reads = reads[1:]
		return copy(buffer, next.record), next.err
	})
	if err != nil || log.Lines != 2 || len(log.Records) != 1 || log.Records[0].Text != message {
		t.Errorf("got %+v, %v", log, err)
	}
	if _, err := readRecords(layers.Filter(), func([]byte) (int, error) { return 0, nil }); err == nil {
		t.Error("/dev/null passed for a clean log")
	}
}
