package report

import "github.com/ibdoctor/ibdoctor/internal/finding"

// A Mention names a finding that is not reported in full.
type Mention struct {
	ID       finding.ID       `json:"id"`
	Severity finding.Severity `json:"severity"`
	Subject  string           `json:"subject,omitempty"`
	Title    string           `json:"title"`
}

// MentionOf leaves out the evidence and the advice.
func MentionOf(f finding.Finding) Mention { return Mention{f.ID, f.Severity, f.Subject.Name, f.Title} }
