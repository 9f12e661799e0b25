package fleet

import (
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

// The checks.
const (
	// CheckHost is the id under which hosts with no usable report are listed.
	CheckHost finding.Check = "host"

	checkIdentity   finding.Check = "identity"
	checkComparison finding.Check = "comparison"
	checkSerials    finding.Check = "serial-numbers"
)

// fleetQuestion decides the status of the input as a whole, and hostQuestion that of one host.
var (
	fleetQuestion = verdict.Question{Own: []finding.Check{finding.CheckInput}}
	hostQuestion  = verdict.Question{Own: []finding.Check{CheckHost}}
)

var (
	oddHCAMissing = finding.Register(finding.Kind{
		ID: "odd-card-missing", Severity: finding.Warning, Affects: finding.Host, Needs: checkComparison,
		Title: "an HCA that similar hosts have is missing",
		Why:   "An HCA that is not detected on the PCI bus at boot logs no error, so the host itself looks healthy.",
		Causes: []finding.Cause{
			{
				Text: "The HCA or its riser has failed, or is badly seated.",
				Test: finding.Run("Compare with a similar host. Then power off and reseat the HCA.", "lspci -d 15b3:"),
			},
			{Text: "The host was built with fewer HCAs.", Test: finding.Do("Look it up in the inventory.")},
		},
	})
	oddPSID = finding.Register(finding.Kind{
		ID: "odd-psid", Severity: finding.Warning, Affects: finding.Host, Needs: checkComparison,
		Title: "the HCA's PSID differs from that in similar hosts",
		Why:   "The PSID identifies the board that firmware is configured for. Do not flash this HCA with the image for the others.",
		Causes: []finding.Cause{
			{
				Text: "It is a spare part, or from another vendor's batch.",
				Test: finding.Run("Compare its part number with that in a similar host.", "ibdoctor pci"),
			},
			{
				Text: "It was flashed with another board's firmware.",
				Test: finding.Run("Look for an original PSID.", "sudo mstflint -d PCI_ADDRESS query full"),
			},
		},
	})
	oddFirmware = finding.Register(finding.Kind{
		ID: "odd-firmware", Severity: finding.Warning, Affects: finding.Host, Needs: checkComparison,
		Title: "the HCA runs older firmware than others with its PSID",
		Why:   "Identical HCAs should run the same firmware. This one missed an update, has not been reset since one, or is a spare part.",
		Fix: []finding.Step{
			finding.Run("Check the newer image against the HCA. Then burn it and reset the HCA.", "ibdoctor fw-check IMAGE"),
		},
	})
	oddPCIe = finding.Register(finding.Kind{
		ID: "odd-pcie", Severity: finding.Warning, Affects: finding.Host, Needs: checkComparison,
		Title: "the HCA's PCIe link differs from that in similar hosts",
		Why:   "All of the HCA's traffic crosses this link, and a parallel job runs at the speed of its slowest host.",
		Fix:   []finding.Step{finding.Run("Compare each hop, the slot and the BIOS settings with a similar host.", "ibdoctor pci")},
	})
	oddPorts = finding.Register(finding.Kind{
		ID: "odd-active-ports", Severity: finding.Warning, Affects: finding.Host, Needs: checkComparison,
		Title: "the number of active ports differs from that of similar hosts",
		Why:   "A single host cannot tell a failed port from an unused one. Similar hosts show which ports should be up.",
		Fix: []finding.Step{
			finding.Run("See which ports are down, and check their cables and link partners.", "ibdoctor status"),
		},
	})
	oddRate = finding.Register(finding.Kind{
		ID: "odd-rate", Severity: finding.Warning, Affects: finding.Host, Needs: checkComparison,
		Title: "the link's rate differs from that in similar hosts",
		Why:   "A parallel job runs at the speed of its slowest link.",
		Fix: []finding.Step{
			finding.Run("See what both ends support. Then compare the cable and switch port with a similar host.", "sudo ibdoctor status"),
		},
	})
	oddSM = finding.Register(finding.Kind{
		ID: "odd-subnet-manager", Severity: finding.Warning, Affects: finding.Host, Needs: checkComparison,
		Title: "the port's master SM differs from that in similar hosts",
		Why:   "A subnet has one master SM, so this port may not reach the other hosts.",
		Causes: []finding.Cause{
			{
				Text: "It is cabled to another subnet or rail, or its switch is isolated.",
				Test: finding.Run("List the SMs, here and on a similar host.", "sudo ibdoctor sm"),
			},
			{Text: "The master SM changed while the reports were collected.", Test: finding.Do("Collect the reports again.")},
		},
	})
	hostRepeated = finding.Register(finding.Kind{
		ID: "host-repeated", Severity: finding.Note, Affects: finding.Host, Needs: checkIdentity,
		Title: "the host reported more than once, and its worst report is used",
		Why:   "The input holds several runs, or srun started several tasks on one node.",
		Fix:   []finding.Step{finding.Do("Give only the latest run, and give srun --ntasks-per-node=1.")},
	})
	nameShared = finding.Register(finding.Kind{
		ID: "host-name-shared", Severity: finding.Note, Affects: finding.Host, Needs: checkIdentity,
		Title: "several hosts have the same name, and are numbered here",
		Why:   "The input has no distinct names for them, and their node GUIDs do not show that they are one machine.",
		Fix:   []finding.Step{finding.Do("Keep the engine's labels, or save each report in a file with its host's name.")},
	})
	reportStale = finding.Register(finding.Kind{
		ID: "report-stale", Severity: finding.Warning, Affects: finding.Host, Needs: checkIdentity,
		Title: "the host's report is over a day older than the newest",
		Why:   "A host that is down leaves its last report in place, which shows neither its present health nor its present firmware.",
		Fix:   []finding.Step{finding.Do("Collect its report again, or remove the file if the host is gone.")},
	})
	hostUnexpected = finding.Register(finding.Kind{
		ID: "host-unexpected", Severity: finding.Note, Affects: finding.Host, Needs: checkIdentity,
		Title: "the host is not listed in --hosts",
		Why:   "It is checked like any other host. If an expected host did not respond, this may be that host under another name.",
		Fix:   []finding.Step{finding.Do("Give --hosts the range that the engine was given.")},
	})
)
