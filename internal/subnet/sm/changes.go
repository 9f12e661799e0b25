package sm

import (
	"slices"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

var startAgain = finding.Run("On its node, read the end of its log, and start it again. "+
	"If its priority is higher it then takes over, which interrupts new connections briefly."+unitNames, "sudo systemctl start opensm")

var failover = finding.Register(finding.Kind{
	ID: "sm-failover", Severity: finding.Warning, Affects: finding.Subnet, Needs: CheckOthers,
	Title: "another SM has become master since the baseline",
	Why:   "The subnet is managed, but with the new master's routing and partitions, which may differ.",
	Fix:   []finding.Step{startAgain},
})

var standbyLost = finding.Register(finding.Kind{
	ID: "sm-standby-lost", Severity: finding.Warning, Affects: finding.Subnet, Needs: CheckOthers,
	Title: "a standby SM in the baseline is gone",
	Why:   "The subnet is managed, but fewer SMs could take over if the master failed.",
	Fix:   []finding.Step{startAgain},
})

// IsChange reports whether a kind is one that [DiagnoseChanges] reports.
func IsChange(kind *finding.Kind) bool { return kind == failover || kind == standbyLost }

// A roster is a subnet's master and standbys. It is empty unless there is one master.
type roster struct {
	master   subnet.SM
	standbys []subnet.SM
}

func rosterOf(sms []subnet.SM) (r roster, managed bool) {
	set := subnet.SMSet{SMs: sms}
	masters := set.In(ib.Master)
	if len(masters) != 1 {
		return r, false
	}
	return roster{masters[0], set.In(ib.Standby)}, true
}

// IsAsGood reports whether some SMs can replace earlier ones as the baseline.
func IsAsGood(earlier, now []subnet.SM) bool {
	before, wasManaged := rosterOf(earlier)
	after, managed := rosterOf(now)
	return !wasManaged || managed && after.master.GUID == before.master.GUID && len(after.standbys) >= len(before.standbys)
}

// DiagnoseChanges compares a sweep's SMs with earlier ones. wouldBeSeen says whether the sweep would have found an SM on a node.
func DiagnoseChanges(earlier, now []subnet.SM, subject finding.Subject, wouldBeSeen func(ib.GUID) bool) (f finding.Finding, changed bool) {
	before, _ := rosterOf(earlier)
	after, managed := rosterOf(now)
	if !managed || IsAsGood(earlier, now) {
		return f, false
	}
	isGone := func(m subnet.SM) bool {
		return wouldBeSeen(m.Node) && !slices.ContainsFunc(now, func(other subnet.SM) bool { return other.GUID == m.GUID })
	}
	gone := slices.DeleteFunc(append(before.standbys, before.master), func(m subnet.SM) bool { return !isGone(m) })
	switch {
	case after.master.GUID != before.master.GUID:
		f = failover.On(subject).Saw("the master is %s, and was %s", Name(after.master), Name(before.master))
		if !isGone(before.master) {
			f.Fix = []finding.Step{finding.Run("Compare their priorities, and look for the handover in their logs.", Command)}
		}
	case len(gone) > 0 && len(now) <= len(before.standbys): // one that is still starting may replace it
		f = standbyLost.On(subject)
	default:
		return f, false
	}
	for _, m := range gone {
		f = f.Saw("%s no longer runs an SM, or is down", Name(m))
	}
	if len(after.standbys) == 0 {
		return f.Saw("the master now has no standby"), true
	}
	return f.Saw("the master now has %s", words.Count(len(after.standbys), "standby SM")), true
}
