package text

import (
	"fmt"
	"slices"

	"github.com/ibdoctor/ibdoctor/internal/group"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/selftest"
)

func (p *page) selfTest(r *report.SelfTest) {
	var rows [][]string
	if p.Details {
		for _, c := range r.Comparisons {
			rows = append(rows, []string{c.String(), string(c.Tool), c.Name, c.Ours, c.Theirs, string(c.Outcome)})
		}
		p.table([]string{"SUBJECT", "TOOL", "VALUE", "IBDOCTOR", "THE TOOL", "RESULT"}, rows)
	} else {
		for _, same := range group.By(r.Comparisons, func(c selftest.Comparison) string { return c.Kind() + " " + string(c.Tool) }) {
			count := func(o selftest.Outcome) string {
				return nonZero(len(slices.DeleteFunc(slices.Clone(same), func(c selftest.Comparison) bool { return c.Outcome != o })))
			}
			rows = append(rows, []string{same[0].Kind(), string(same[0].Tool), count(selftest.Agrees), count(selftest.Differs), count(selftest.Changed)})
		}
		p.table([]string{"SUBJECT", "TOOL", "AGREE", "DIFFER", "CHANGED"}, rows)
	}

	rows = nil
	for _, replies := range r.Replies {
		refused, median, slowest := "", none, none
		if replies.Refused > 0 {
			refused = fmt.Sprintf("%d (0x%04x)", replies.Refused, uint16(replies.Status))
		}
		if replies.Answered+replies.Refused > 0 {
			median, slowest = milliseconds(replies.MedianMicroseconds), milliseconds(replies.SlowestMicroseconds)
		}
		rows = append(rows, []string{replies.Node, replies.Request, fmt.Sprint(replies.Answered), refused, nonZero(replies.Silent), median, slowest})
	}
	p.table([]string{"NODE", "REQUEST", "ANSWERED", "REFUSED", "SILENT", "MEDIAN", "SLOWEST"}, rows)
}

func milliseconds(microseconds int64) string {
	return fmt.Sprintf("%.2f ms", float64(microseconds)/1000)
}
