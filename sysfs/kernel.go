package sysfs

import (
	"strconv"
	"strings"

	"github.com/ibdoctor/ibdoctor/fact"
)

// Modules lists the loaded kernel modules, and those built-in ones that have
// parameters.
func (f FS) Modules() ([]string, error) { return f.at("module").List() }

// DevicesShared reports whether every network namespace sees every RDMA device.
// If not, a device that was given to a pod is gone from the host's /sys.
func (f FS) DevicesShared() fact.Of[bool] {
	return read(f.at("module/ib_core/parameters/netns_mode"), func(s string) (bool, error) { return s == "Y", nil })
}

// IOMMUs lists the IOMMUs that the kernel drives.
func (f FS) IOMMUs() ([]string, error) { return f.at("class/iommu").List() }

// PossibleCPUs counts the CPUs that the kernel has made room for, which
// includes empty hot-plug sockets.
func (f FS) PossibleCPUs() fact.Of[int] {
	return read(f.at("devices/system/cpu/possible"), countCPUs)
}

// countCPUs counts the members of a list such as "0-7,16".
func countCPUs(list string) (int, error) {
	count := 0
	for span := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(span, "-")
		if !isRange {
			to = from
		}
		first, firstErr := number[uint16](from)
		last, lastErr := number[uint16](to)
		if firstErr != nil || lastErr != nil || last < first {
			return 0, strconv.ErrSyntax
		}
		count += int(last-first) + 1
	}
	return count, nil
}
