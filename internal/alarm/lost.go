package alarm

import "github.com/ibdoctor/ibdoctor/internal/finding"

// HistoryLost is raised until the new baseline is accepted, since the faults that only the old one showed would otherwise clear.
var HistoryLost = finding.Register(finding.Kind{
	ID: "history-lost", Severity: finding.Warning, Affects: finding.Host, Needs: finding.CheckHistory, Layer: finding.ServiceLayer,
	Title: "the history was damaged, so earlier faults may be missed",
	Why:   "An HCA, a link or a switch that was lost before then is not in the new baseline, and raises no alarm.",
	Fix:   []finding.Step{finding.Do("Restore the file from a backup, or make sure that nothing is missing.")},
})
