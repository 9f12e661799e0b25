package fleet

import (
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

// The checks.
const (
	// CheckHost is the id under which hosts with no usable answer are listed.
	CheckHost finding.Check = "host"

	checkIdentity   finding.Check = "identity"
	checkComparison finding.Check = "comparison"
)

// fleetQuestion is what fleet answers, and hostQuestion what it answers of each host.
var (
	fleetQuestion = verdict.Question{Own: []finding.Check{finding.CheckInput}}
	hostQuestion  = verdict.Question{Own: []finding.Check{CheckHost}}
)

var (
	cardMissing = finding.Register(finding.Kind{
		ID: "odd-card-missing", Severity: finding.Warning, Affects: finding.Host, Needs: checkComparison,
		Title: "a card that like hosts have is not there",
		Why:   "A card that is off the PCI bus at boot leaves no trace, so the host itself looks healthy.",
		Causes: []finding.Cause{
			{Text: "The card or its riser has failed, or is badly seated.", Test: finding.Run("Compare with a like host; then power off and reseat it.", "lspci -d 15b3:")},
			{Text: "The host was built with fewer cards.", Test: finding.Do("Look it up in the inventory.")},
		},
	})
	oddPSID = finding.Register(finding.Kind{
		ID: "odd-psid", Severity: finding.Warning, Affects: finding.Host, Needs: checkComparison,
		Title: "the card has another PSID than in like hosts",
		Why:   "The PSID names the board that firmware is configured for, so the image that suits the others must not go on this card.",
		Causes: []finding.Cause{
			{Text: "It is a spare part, or from another vendor's batch.", Test: finding.Run("Compare its part number with a like host's.", "ibdoctor pci")},
			{Text: "It was flashed with another board's firmware.", Test: finding.Run("Look for an original PSID.", "sudo mstflint -d PCI_ADDRESS query full")},
		},
	})
	oddFirmware = finding.Register(finding.Kind{
		ID: "odd-firmware", Severity: finding.Warning, Affects: finding.Host, Needs: checkComparison,
		Title: "the card runs older firmware than others with its PSID",
		Why:   "Like cards should behave alike. This one was missed by an update, awaits the reset after one, or came in as a spare part.",
		Fix:   []finding.Step{finding.Run("Check the newer image against it, then burn that and reset the card.", "ibdoctor fw-check IMAGE")},
	})
	oddPCIe = finding.Register(finding.Kind{
		ID: "odd-pcie", Severity: finding.Warning, Affects: finding.Host, Needs: checkComparison,
		Title: "the card's PCIe link differs from that in like hosts",
		Why:   "All of the adapter's traffic crosses this link, and a parallel job goes at the pace of its slowest host.",
		Fix:   []finding.Step{finding.Run("Compare each hop with a like host's, and then the slot and the BIOS settings.", "ibdoctor pci")},
	})
	oddPorts = finding.Register(finding.Kind{
		ID: "odd-active-ports", Severity: finding.Warning, Affects: finding.Host, Needs: checkComparison,
		Title: "the number of active ports differs from that of like hosts",
		Why:   "On its own, a host takes a port that is down to be unused. Like hosts show which are meant to be up.",
		Fix:   []finding.Step{finding.Run("See which are down, and check their cables and the far ends.", "ibdoctor status")},
	})
	oddRate = finding.Register(finding.Kind{
		ID: "odd-rate", Severity: finding.Warning, Affects: finding.Host, Needs: checkComparison,
		Title: "the link's rate differs from that in like hosts",
		Why:   "A parallel job goes at the pace of its slowest link.",
		Fix:   []finding.Step{finding.Run("See what both ends can do; then compare the cable and the switch port with a like host's.", "sudo ibdoctor status")},
	})
	oddManager = finding.Register(finding.Kind{
		ID: "odd-subnet-manager", Severity: finding.Warning, Affects: finding.Host, Needs: checkComparison,
		Title: "the port follows another subnet manager than in like hosts",
		Why:   "A subnet has one master, so this port may not reach the others.",
		Causes: []finding.Cause{
			{Text: "It is cabled to another subnet or rail, or its switch is cut off.", Test: finding.Run("See which managers it has, here and on a like host.", "sudo ibdoctor sm")},
			{Text: "The master changed while the reports were made.", Test: finding.Do("Collect them again.")},
		},
	})
	hostRepeated = finding.Register(finding.Kind{
		ID: "host-repeated", Severity: finding.Note, Affects: finding.Host, Needs: checkIdentity,
		Title: "the host reported more than once, and its worst report counts",
		Why:   "The input holds several runs, or srun started several tasks on one node.",
		Fix:   []finding.Step{finding.Do("Give only the latest run, and give srun --ntasks-per-node=1.")},
	})
	nameShared = finding.Register(finding.Kind{
		ID: "host-name-shared", Severity: finding.Note, Affects: finding.Host, Needs: checkIdentity,
		Title: "several hosts have one name, and are numbered here",
		Why:   "Nothing in the input names them apart, and their cards do not show them to be one machine.",
		Fix:   []finding.Step{finding.Do("Keep the engine's labels, or save each report in a file with its host's name.")},
	})
	hostUnexpected = finding.Register(finding.Kind{
		ID: "host-unexpected", Severity: finding.Note, Affects: finding.Host, Needs: checkIdentity,
		Title: "the host is not among those of --hosts",
		Why:   "It counts like any other. If an expected host did not answer, this may be that one under another name.",
		Fix:   []finding.Step{finding.Do("Give --hosts the range that the engine was given.")},
	})
)
