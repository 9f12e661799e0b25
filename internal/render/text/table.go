package text

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/render"
)

const (
	gutter  = 2
	unknown = "?"
	none    = "-" // not applicable
)

// table writes rows as a block of their own.
func (p *page) table(headings []string, rows [][]string) {
	if len(rows) > 0 {
		p.block()
		p.rows(headings, rows)
	}
}

// rows writes rows under their headings. It drops empty columns,
// and shortens the widest cells until the table fits the page.
func (p *page) rows(headings []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	widths := make([]int, len(headings))
	for column := range headings {
		headings[column] = render.Printable(headings[column])
		for _, row := range rows {
			row[column] = render.Printable(row[column])
			widths[column] = max(widths[column], width(row[column]))
		}
		if widths[column] > 0 {
			widths[column] = max(widths[column], len(headings[column]))
		}
	}
	for !p.fits(totalWidth(widths)) {
		widths[slices.Index(widths, slices.Max(widths))]--
	}
	p.line(p.paint(bold, formatRow(headings, widths)))
	for _, row := range rows {
		p.line(formatRow(row, widths))
	}
}

func totalWidth(widths []int) int {
	total := -gutter
	for _, w := range widths {
		if w > 0 {
			total += w + gutter
		}
	}
	return total
}

func formatRow(cells []string, widths []int) string {
	var row strings.Builder
	for column, cell := range cells {
		if widths[column] > 0 {
			cell = shorten(cell, widths[column])
			row.WriteString(cell + strings.Repeat(" ", widths[column]-width(cell)+gutter))
		}
	}
	return strings.TrimRight(row.String(), " ")
}

// shorten cuts out the middle, since names tend to differ at their ends. A limit of 0 is no limit.
func shorten(cell string, limit int) string {
	if limit == 0 {
		return cell
	}
	const mark = ".."
	runes := []rune(cell)
	for kept := min(len(runes), limit); kept >= 0 && width(cell) > limit; kept-- {
		cell = string(runes[:kept/2]) + mark + string(runes[len(runes)-(kept-kept/2):])
	}
	return cell
}

// value prints an optional field, or nothing.
func value[T any](field *T) string {
	if field == nil {
		return ""
	}
	return fmt.Sprint(*field)
}

// nonZero prints a field in which zero means unknown.
func nonZero[T comparable](field T) string {
	var zero T
	if field == zero {
		return ""
	}
	return fmt.Sprint(field)
}
