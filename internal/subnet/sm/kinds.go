package sm

import "github.com/ibdoctor/ibdoctor/internal/finding"

// The kinds in this file are reported both for a whole subnet and by the rules of a host's port.

// Command lists a subnet's SMs.
const Command = "sudo ibdoctor sm"

// WhyNoSM says what a subnet loses with its SM.
const WhyNoSM = "Ports stay Active and routes stay as they are, so ibstat shows nothing wrong. " +
	"But no port can join, no fault is routed around, and new IPoIB and RDMA CM connections fail."

// unitNames follows each command that assumes OpenSM's usual unit.
const unitNames = " Under MLNX_OFED the unit is opensmd; UFM and switches have their own commands."

func restart(first string) finding.Step {
	return finding.Run(first+" If it then becomes master, its sweep can change routes and interrupt traffic briefly."+unitNames,
		"sudo systemctl restart opensm")
}

// TriggerSweep is the step that makes OpenSM sweep. Without -x, pkill also signals Red Hat's opensm-launch, whose exit stops the SM.
func TriggerSweep(first string) finding.Step {
	return finding.Run(first+" OpenSM also rereads its configuration, so pending edits take effect, and new routes can interrupt traffic.",
		"sudo pkill -HUP -x opensm")
}

// The causes of a port that no master SM has configured, or that has lost it.
var (
	NeverStarted = finding.Cause{
		Text: "No SM runs on this subnet. Unmanaged switches have none, and each direct cable between two hosts needs its own.",
		Test: finding.Run("If no other host or switch should run an SM, install opensm and start it. "+
			"If another SM does run, this one can take over and interrupt traffic. "+
			"To keep it after a reboot, put the GUID in opensm.conf and enable its service.", "sudo opensm --daemon --guid PORT_GUID"),
	}
	Stopped = finding.Cause{
		Text: "No subnet manager (SM) is running, or it has hung. Links that were already Active stay so without one.",
		Test: finding.Run("Check whether an SM responds. If none does, start opensm on one host, or enable the SM of a managed switch.",
			Command),
	}
	NotSwept = finding.Cause{
		Text: "An SM runs, but has not configured this port: the link has just come up, or the SM cannot reach it.",
		Test: finding.Do("Wait for a sweep, 10 s by default. If nothing changes, look for this port's GUID in the SM's log."),
	}
	NewMaster = finding.Cause{
		Text: "A new master SM has just taken over, and has not configured this port yet.",
		Test: finding.Run("Check again in a minute. If nothing has changed, look for this port's GUID in that SM's log.", Command),
	}
	RouteBroken = finding.Cause{
		Text: "A cable or a switch on the path has failed, and the master SM has not routed around it.",
		Test: TriggerSweep("On the master's node, make OpenSM sweep again, and read its log."),
	}
	notMaster = finding.Cause{
		Text: "An SM has been started, but is not master.",
		Test: restart("Wait a minute. If nothing changes, read its log and restart it on its node."),
	}
)

// Missing means that no SM has configured a port.
var Missing = finding.Register(finding.Kind{
	ID: "no-subnet-manager", Severity: finding.Critical, Affects: finding.Host,
	Needs: finding.CheckPorts, Layer: finding.ServiceLayer,
	Title:  "the link is up, but no subnet manager has configured the port",
	Why:    "A port carries no traffic until an SM assigns it a LID and makes it Active.",
	Causes: []finding.Cause{NeverStarted, NotSwept},
})

// Dead means that the SM's process has exited.
var Dead = finding.Register(finding.Kind{
	ID: "sm-dead", Severity: finding.Critical, Affects: finding.Subnet,
	Needs: finding.CheckSM, Layer: finding.ServiceLayer,
	Title: "the SM is dead: its node is up, but its process is not running",
	Why:   WhyNoSM,
	Fix: []finding.Step{
		finding.Run("Start it again on that node. A standby SM, if there is one, takes over by itself. "+
			"Its first sweep can change routes and interrupt traffic briefly."+unitNames, "sudo systemctl start opensm"),
		finding.Do("Read the end of its log to see why it stopped."),
	},
})

// Hung means that the SM's process runs, but does not respond.
var Hung = finding.Register(finding.Kind{
	ID: "sm-hung", Severity: finding.Critical, Affects: finding.Subnet,
	Needs: finding.CheckSM, Layer: finding.ServiceLayer,
	HiddenBy: []*finding.Kind{Dead},
	Title:    "the SM does not respond, but its node does",
	Why:      WhyNoSM,
	Causes: []finding.Cause{
		{Text: "The SM has hung.", Test: restart("If its log has stopped, restart it on that node.")},
		{Text: "It is overloaded, as in a heavy sweep of a large fabric.", Test: finding.Run("Check again in a minute.", Command)},
	},
})

// OutOfReach means that a port cannot reach the master SM that a search has found.
var OutOfReach = finding.Register(finding.Kind{
	ID: "sm-out-of-reach", Severity: finding.Critical, Affects: finding.Subnet,
	Needs: finding.CheckSM, Layer: finding.ServiceLayer,
	Title:  "the subnet has a master SM, but this port cannot reach it",
	Why:    "The port sends its queries to a LID at which no master responds, so its new IPoIB and RDMA CM connections fail.",
	Causes: []finding.Cause{NewMaster, RouteBroken},
})

// StartNoSM is for a part of a subnet whose master may still run elsewhere.
var StartNoSM = finding.Do("Do not start an SM here unless the master is known to be down. " +
	"It would assign LIDs of its own, which conflict when the parts are joined again.")

// CutOff means that the master SM which configured a subnet is not on the part that a sweep can reach.
var CutOff = finding.Register(finding.Kind{
	ID: "sm-cut-off", Severity: finding.Critical, Affects: finding.Subnet,
	Needs: finding.CheckSM, Layer: finding.ServiceLayer,
	Title: "this host is cut off from the master SM",
	Why:   WhyNoSM,
	Causes: []finding.Cause{
		{Text: "The links between this part of the subnet and the rest are down, such as the uplinks of this host's switch.",
			Test: finding.Run("Look for ports that should have a link, and sweep from another host.", "sudo iblinkinfo --down")},
		{Text: "The master's node is off, or its own link is down.", Test: finding.Run("Check that node.", "sudo ibdoctor status")},
	},
	Fix: []finding.Step{StartNoSM},
})
