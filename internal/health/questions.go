package health

import (
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

// The questions of the commands that judge a host.
var (
	// HostQuestion is that of status and check: can the ports carry traffic?
	HostQuestion = verdict.Question{
		Own: []finding.Check{finding.CheckPorts},
		Side: []finding.Check{
			finding.CheckAdapters, finding.CheckLog, finding.CheckRate, finding.CheckFarEnd, finding.CheckPCIe,
			finding.CheckCounters, finding.CheckSM, finding.CheckHistory, finding.CheckExpectations,
		},
	}
	SMQuestion       = verdict.Question{Own: []finding.Check{finding.CheckSM}}
	PCIeQuestion     = verdict.Question{Own: []finding.Check{finding.CheckPCIe}}
	CountersQuestion = verdict.Question{Own: []finding.Check{finding.CheckCounters}}
)
