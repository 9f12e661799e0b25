package health

import (
	"time"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
)

// IsBooting reports whether the host is within its boot grace, during which drivers and ports may still be coming up.
func IsBooting(facts *host.Facts, grace time.Duration) bool {
	uptime, known := facts.Uptime.Get()
	return known && uptime < grace
}

// reportAfterBoot is for a state that every host passes through while it boots.
// During the boot grace it is neither a fault nor fine.
func (p *pass) reportAfterBoot(f finding.Finding) {
	if p.Booting {
		p.stillBooting(f.Subject)
	} else {
		p.report(f)
	}
}

func (p *pass) stillBooting(subject finding.Subject) {
	if !p.pending[subject.Name] { // several rules may report the same port
		p.pending[subject.Name] = true
		open := finding.NotChecked{ID: finding.CheckPorts, Reason: "the host is still booting", Essential: true, Booting: true}
		p.LeaveOpen(open, subject)
	}
}
