package sysfs

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/jaypipes/ghw/pkg/bios"
	"github.com/jaypipes/ghw/pkg/option"
	"github.com/jaypipes/ghw/pkg/product"
	"github.com/jaypipes/ghw/pkg/util"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/hw"
)

// Machine reads the DMI tables. ghw writes to stderr about the fields that need root.
func (f FS) Machine() (hw.Machine, error) {
	dir, err := f.at("class/dmi/id").resolve()
	if err != nil {
		return hw.Machine{}, err
	}
	if !f.holdsOnlyAttributes(dir) {
		return hw.Machine{}, fs.ErrNotExist
	}
	chroot := option.WithChroot(f.root)
	server, serverErr := product.New(chroot)
	firmware, firmwareErr := bios.New(chroot)
	if err := cmp.Or(serverErr, firmwareErr); err != nil {
		return hw.Machine{}, err
	}
	known := func(s string) string {
		if s == util.UNKNOWN {
			return ""
		}
		return s
	}
	return hw.Machine{
		Vendor:      known(server.Vendor),
		Model:       known(server.Name),
		BIOSVersion: known(firmware.Version),
		BIOSDate:    known(firmware.Date),
	}, nil
}

// ProductUUID is the DMI UUID of this machine. It needs root, and is not unique on cheap boards.
func (f FS) ProductUUID() fact.Of[string] {
	return read(f.at("class/dmi/id/product_uuid"), verbatim[string])
}

// holdsOnlyAttributes guards ghw, which follows any link and reads without limit.
func (f FS) holdsOnlyAttributes(dir Path) bool {
	inside := filepath.Join(f.root, dir.path)
	followed, err := filepath.EvalSymlinks(filepath.Join(f.root, "sys/class/dmi/id"))
	if expected, _ := filepath.EvalSymlinks(inside); err != nil || followed != expected {
		return false
	}
	entries, err := os.ReadDir(inside)
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil || !entry.IsDir() && entry.Name() != "subsystem" && (!info.Mode().IsRegular() || info.Size() > 64<<10) {
			return false
		}
	}
	return err == nil
}

// Modules lists the loaded kernel modules, and those built-in ones that have
// parameters.
func (f FS) Modules() ([]string, error) { return f.at("module").List() }

// DevicesShared reports whether every network namespace sees every RDMA device.
// If not, a device that was given to a pod is gone from the host's /sys.
func (f FS) DevicesShared() fact.Of[bool] {
	return read(f.at("module/ib_core/parameters/netns_mode"), func(s string) (bool, error) { return s == "Y", nil })
}

// IOMMUs lists the IOMMUs that the kernel has enabled.
func (f FS) IOMMUs() ([]string, error) { return f.at("class/iommu").List() }

// PossibleCPUs counts the CPUs that the kernel allocates for, which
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
		first, firstErr := hw.ParseNumber[uint16](from)
		last, lastErr := hw.ParseNumber[uint16](to)
		if firstErr != nil || lastErr != nil || last < first {
			return 0, strconv.ErrSyntax
		}
		count += int(last-first) + 1
	}
	return count, nil
}
