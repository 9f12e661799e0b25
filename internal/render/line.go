package render

import (
	"cmp"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/report"
)

// lineBytes bounds the part of a line that devices, logs and errors have a say in.
const lineBytes = 200

// Line writes a report as one line that can be a drain reason. It leaves out the
// evidence, whose counts, times and addresses would tell equal nodes apart.
func Line(w io.Writer, r *report.Report) error {
	main, rest := gist(r)
	if slices.ContainsFunc(r.Findings, finding.Finding.Drains) {
		main, rest = drainReason(r)
	}
	_, err := io.WriteString(w, statusWord(r)+": "+clip(quotable(main), lineBytes)+rest+"\n")
	return err
}

// drainReason names every subject of every alarm that drains, as [finding.ParseDrainReason] reads them.
func drainReason(r *report.Report) (main, rest string) {
	var ids []finding.ID
	var others []finding.Finding
	byID := map[finding.ID][]finding.Finding{}
	for _, f := range slices.Concat(alarms(r), r.Unverified) {
		if !f.Drains() {
			others = append(others, f)
			continue
		}
		if byID[f.ID] == nil {
			ids = append(ids, f.ID)
		}
		byID[f.ID] = append(byID[f.ID], f)
	}
	for i, id := range ids {
		subjects := strings.Join(distinct(byID[id], func(f finding.Finding) string { return f.Subject.Name }), ", ")
		switch {
		case i > 0:
			rest += finding.AlsoMark + clip(quotable(string(id)+" on "+cmp.Or(subjects, finding.ThisHost)), lineBytes)
		case subjects == "":
			main = string(id) + ": " + byID[id][0].Title
		default:
			main = string(id) + " on " + subjects + ": " + byID[id][0].Title
		}
	}
	return main, rest + alsoIDs(others)
}

// quotable leaves only ASCII that means nothing inside either of a shell's quotes.
// NHC passes a reason through eval, as root.
func quotable(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\'', r == '"':
			return -1
		case r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" .,:;()/+-%@", r)):
			return r
		}
		return '_'
	}, oneLine(s))
}
