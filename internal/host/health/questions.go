package health

import (
	"slices"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

// The questions of the commands that judge a host.
var (
	// HostQuestion is that of status and check: can the ports carry traffic?
	HostQuestion = verdict.Question{
		Own:  []finding.Check{finding.CheckPorts},
		Side: slices.DeleteFunc(policy.Requirable(), func(c finding.Check) bool { return c == finding.CheckPorts }),
	}
	SMQuestion       = verdict.Question{Own: []finding.Check{finding.CheckSM}}
	PCIeQuestion     = verdict.Question{Own: []finding.Check{finding.CheckPCIe}}
	CountersQuestion = verdict.Question{Own: []finding.Check{finding.CheckCounters}}
)
