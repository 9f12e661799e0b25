package mlx

import (
	"fmt"
	"slices"
	"syscall"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog"
)

// NeedsDMA reports whether a command is one of the first that make the HCA access host memory.
func NeedsDMA(c Command) bool {
	return slices.Contains([]string{"QUERY_FW", "MAP_FA", "RUN_FW", "MAP_ICM", "MAP_ICM_AUX", "INIT_HCA", "ACCESS_MEM"}, c.Name)
}

// CommandCauses ranks the causes of a failed command by its errno, which is all that some drivers log.
func CommandCauses(failed Command, errno syscall.Errno, m catalog.Match) []finding.Cause {
	switch {
	case errno == syscall.EIO && failed.Name == "SW2HW_EQ":
		return eventQueueCauses(m.Evidence)
	case errno == syscall.EIO && failed.Name == "VHCR_POST":
		return []finding.Cause{catalog.PFFailed}
	case errno == syscall.EIO && NeedsDMA(failed):
		return []finding.Cause{catalog.BlockedDMA, catalog.BadPCIeSetting, catalog.WrongFirmware}
	case errno == syscall.EACCES:
		return []finding.Cause{catalog.SRIOVOffInFirmware, catalog.OldFirmware}
	case (errno == syscall.EPERM || errno == syscall.EINVAL) && m.VF:
		return []finding.Cause{catalog.OlderPFDriver, catalog.OldFirmware, catalog.DriverBug}
	case errno == syscall.EPERM, errno == syscall.EINVAL:
		return []finding.Cause{catalog.OldFirmware, catalog.DriverBug}
	case (errno == syscall.ENOMEM || errno == syscall.ENFILE) && m.ProbeFailed:
		return []finding.Cause{catalog.TablesTooLarge, catalog.LargeParameters, catalog.OldFirmware}
	case errno == syscall.ENOMEM, errno == syscall.ENFILE:
		return []finding.Cause{catalog.OutOfResources, catalog.SmallTables}
	case errno == syscall.EFAULT:
		return []finding.Cause{catalog.DamagedFlash, catalog.DriverBug}
	}
	return nil
}

// eventQueueCauses ranks the reasons for SW2HW_EQ to fail with an internal error.
//
// Until Linux commit fa0681d21297 of September 2009, the driver made an event
// queue for each possible CPU and one more, and mapped memory for only 32. That
// is the one cause ever confirmed; a wrong image has only been suspected.
func eventQueueCauses(e catalog.Evidence) []finding.Cause {
	const fatalCPUs, yearOfFix = 32, 2009
	cpus, counted := e.PossibleCPUs.Get()
	year, dated := e.DriverYear.Get()

	suspectedImage := catalog.WrongFirmware
	suspectedImage.Text = "The firmware is for another board. This has been suspected, but never proved, to cause this failure."
	if counted && cpus < fatalCPUs || dated && year > yearOfFix {
		return []finding.Cause{catalog.BlockedDMA, suspectedImage, catalog.DriverBug}
	}

	text := "A bug in drivers from before September 2009: with 32 or more possible CPUs they map too little context memory (ICM)."
	test := finding.Run("Fewer than 32 CPUs in /sys/devices/system/cpu/possible rule this out. "+
		"Otherwise reload the driver, which interrupts all traffic on its HCAs. If the HCA starts with a single interrupt, this is the cause: "+
		"update the kernel, and until then keep the option in /etc/modprobe.d.",
		"sudo modprobe -r mlx4_en mlx4_ib mlx4_core && sudo modprobe mlx4_core msi_x=0")
	if counted {
		text += fmt.Sprintf(" This host has %d.", cpus)
	}
	if dated {
		text += fmt.Sprintf(" This driver is dated %d.", year)
	} else {
		text += " The log does not show the driver's age."
	}
	return []finding.Cause{catalog.Cause(text, test), suspectedImage, catalog.BlockedDMA}
}

// ProbeCauses ranks causes by the errno in group 1. They apply if no earlier message is more specific.
func ProbeCauses(m catalog.Match) []finding.Cause {
	switch syscall.Errno(m.Decimal(1)) {
	case syscall.ENOMEM:
		return []finding.Cause{catalog.TablesTooLarge, catalog.BlockedDMA, catalog.DriverBug}
	case syscall.ENOSPC:
		return []finding.Cause{catalog.FewVectors, catalog.DriverBug}
	case syscall.ETIMEDOUT, syscall.EBUSY, syscall.EAGAIN:
		return []finding.Cause{catalog.NeedsPowerCycle, catalog.BlockedDMA, catalog.OldFirmware}
	case syscall.EINVAL, syscall.ENOENT, syscall.EOPNOTSUPP:
		return []finding.Cause{catalog.DriverBug, catalog.OldFirmware, catalog.NeedsPowerCycle}
	default:
		return nil
	}
}
