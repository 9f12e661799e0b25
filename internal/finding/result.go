package finding

import "slices"

// A Result is what the rules have found, before any setting is applied. A check counts
// as made only if a rule says so, so the zero Result gives the verdict unknown.
type Result struct {
	Findings   []Finding
	NotChecked []NotChecked
	Completed  []Check
	Earlier    []Earlier
}

// An Earlier alarm is one that a past run raised. It remains until its checks have been made again.
type Earlier struct {
	Finding
	Needs []Check
	// Obstacle says why those checks cannot show that the fault is gone, if they cannot.
	Obstacle string
}

// Report adds a finding, with its subject's names in its commands.
func (r *Result) Report(f Finding) {
	f.Fix = f.Subject.fill(f.Fix)
	r.Findings = append(r.Findings, f)
}

// Complete records that checks were made from evidence, apart from the subjects that are skipped.
func (r *Result) Complete(checks ...Check) {
	for _, check := range checks {
		if !slices.Contains(r.Completed, check) {
			r.Completed = append(r.Completed, check)
		}
	}
}

// Skip records a part of a check that was not made, and without which the question can still be answered.
func (r *Result) Skip(check Check, subject Subject, reason string, fix ...Step) {
	r.LeaveOpen(NotChecked{ID: check, Reason: reason, Fix: fix}, subject)
}

// Fail records a part of a check that was not made, and without which there is no answer.
func (r *Result) Fail(check Check, subject Subject, reason string, fix ...Step) {
	r.LeaveOpen(NotChecked{ID: check, Reason: reason, Fix: fix, Essential: true}, subject)
}

// LeaveOpen adds a subject to the entry that has the same check and reason, or else adds the entry.
func (r *Result) LeaveOpen(open NotChecked, subject Subject) {
	at := slices.IndexFunc(r.NotChecked, func(n NotChecked) bool { return n.ID == open.ID && n.Reason == open.Reason })
	if at < 0 {
		at = len(r.NotChecked)
		open.Fix = subject.fill(open.Fix)
		r.NotChecked = append(r.NotChecked, open)
	}
	entry := &r.NotChecked[at]
	entry.Essential = entry.Essential || open.Essential
	// A subject's repeats come together, and searching them all would take quadratic time.
	if last := len(entry.Subjects) - 1; !subject.IsZero() && (last < 0 || entry.Subjects[last].Name != subject.Name) {
		entry.Subjects = append(entry.Subjects, subject)
	}
}

// Merge adds another result to this one.
func (r *Result) Merge(other Result) {
	r.Findings = append(r.Findings, other.Findings...)
	r.NotChecked = append(r.NotChecked, other.NotChecked...)
	r.Earlier = append(r.Earlier, other.Earlier...)
	r.Complete(other.Completed...)
}
