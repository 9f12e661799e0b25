package logs_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/ibdoctor/ibdoctor/internal/logs"
)

func TestAFloodDisplacesNoOtherDevice(t *testing.T) {
	const rootPort = "pcieport 0000:00:03.0: AER: Uncorrected (Fatal) error received"
	flood := strings.Repeat("nvme 0000:5e:00.0: PCIe Bus Error: severity=Corrected\n", 10_000)
	log := read(t, flood+rootPort+"\n"+plainMessages[0]+"\n"+flood)
	got := texts(log)
	if !slices.Contains(got, rootPort) || !slices.Contains(got, plainMessages[0]) || len(got) > 100 || log.Dropped != 0 || len(got)+log.Thinned != log.Lines {
		t.Errorf("kept %d, dropped %d, thinned %d", len(got), log.Dropped, log.Thinned)
	}
}

func TestNothingPrivateIsKept(t *testing.T) {
	log := read(t, strings.Join([]string{
		"[ 0.000000] Linux version 6.1.0-18-amd64 (SECRET@build) (gcc-12) #1 SMP",
		"[ 0.000000] Command line: root=iscsi:user:SECRET@192.0.2.1 intel_iommu=on mlx4_core.msi_x=0 ds=SECRET",
		"[ 9.000000] Out of memory: Killed process 41 (SECRET) total-vm:1kB, UID:1000",
		"[ 9.000000] oom-kill:constraint=CONSTRAINT_MEMCG,nodemask=(null),cpuset=SECRET,task=SECRET",
		"[ 9.000000] INFO: task SECRET:4242 blocked for more than 120 seconds.",
		"Feb  3 04:20:58 cn47 sudo: SECRET : COMMAND=/sbin/modprobe mlx5_ib",
		"Feb  3 04:20:58 cn47 kernel: audit: type=1400 comm=SECRET name=/dev/infiniband/uverbs0",
		"Feb  3 04:20:58 cn47 kernel: SECRET[41]: segfault at 0 ip 7f in libmlx5.so.1",
		"[ 9.000000] [UFW BLOCK] IN=ib0 OUT= SRC=SECRET",
		"SECRET NCCL WARN NET/IB : Unable to open device mlx5_0",
	}, "\n"))
	want := []string{
		"Linux version 6.1.0-18-amd64", "Command line: intel_iommu=on mlx4_core.msi_x=0",
		"Out of memory: Killed process 41", "oom-kill:constraint=CONSTRAINT_MEMCG,nodemask=(null)", "INFO: task blocked for more than 120 seconds.",
	}
	if !slices.Equal(texts(log), want) {
		t.Errorf("got %q", texts(log))
	}
}

func TestLongLineAndFloodAreBounded(t *testing.T) {
	log := read(t, plainMessages[0]+"\n"+strings.Repeat("x", 1<<20)+"\n"+strings.Repeat("mlx4: flood\n", 20000)+plainMessages[1])
	got := texts(log)
	if len(got) > logs.MaxKept || len(got)+log.Dropped != 20002 || got[0] != plainMessages[0] || got[len(got)-1] != plainMessages[1] {
		t.Errorf("kept %d and dropped %d, from %q to %q", len(got), log.Dropped, got[0], got[len(got)-1])
	}
}
