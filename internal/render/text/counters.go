package text

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/report"
)

// counters shows totals, or rates if the report has an interval.
func (p *page) counters(ports []report.PortCounters) {
	var rows [][]string
	for _, port := range ports {
		rows = append(rows, []string{
			port.Port, nonZero(port.LID), traffic(port, ib.XmitData), traffic(port, ib.RcvData),
			traffic(port, ib.XmitPackets), traffic(port, ib.RcvPackets), traffic(port, ib.XmitWait),
		})
	}
	p.table([]string{"PORT", "LID", "XMIT DATA", "RCV DATA", "XMIT PKTS", "RCV PKTS", "XMIT WAIT"}, rows)
	for _, port := range ports {
		p.errorCounters(port)
	}
}

func traffic(port report.PortCounters, name string) string {
	isData := name == ib.XmitData || name == ib.RcvData
	total, known := port.Values[name]
	growth, grew := port.Growth[name]
	switch {
	case !known, port.Growth != nil && !grew:
		return unknown
	case grew && isData:
		return scaled(float64(growth)*ib.DataWord*8/port.Seconds, "b/s")
	case grew:
		return scaled(float64(growth)/port.Seconds, "") + "/s"
	case isData:
		return saturationMark(port, name) + scaled(float64(total)*ib.DataWord, "B")
	}
	return saturationMark(port, name) + scaled(float64(total), "")
}

func saturationMark(port report.PortCounters, name string) string {
	if slices.Contains(port.Saturated, name) {
		return ">="
	}
	return ""
}

// errorCounters lists those that are not zero, or with an interval those that rose.
func (p *page) errorCounters(port report.PortCounters) {
	values, sign := port.Values, ""
	if port.Growth != nil {
		values, sign = port.Growth, "+"
	}
	rest := maps.Clone(values)
	for _, c := range ib.TrafficCounters() {
		delete(rest, c.Name)
	}
	var lines, driver []string
	for _, c := range ib.ErrorCounters() {
		if rest[c.Name] > 0 {
			lines = append(lines, fmt.Sprintf("%s %s%s%d: %s", c.Name, saturationMark(port, c.Name), sign, rest[c.Name], c.Meaning))
		}
		delete(rest, c.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(rest)) {
		if rest[name] > 0 {
			driver = append(driver, fmt.Sprintf("%s=%s%d", name, sign, rest[name]))
		}
	}
	if len(driver) > 0 {
		lines = append(lines, "driver counters (hw_counters): "+strings.Join(driver, " "))
	}
	if len(lines) > 0 {
		p.heading(port.Port)
	}
	for _, line := range lines {
		p.wrap("  ", 2, 4, line)
	}
}

// scaled gives three figures and a decimal prefix, as in "1.29 GB".
func scaled(n float64, unit string) string {
	prefixes := []string{"", "k", "M", "G", "T", "P", "E"}
	for n >= 999.5 && len(prefixes) > 1 {
		n, prefixes = n/1000, prefixes[1:]
	}
	if n >= 100 {
		return strings.TrimSpace(fmt.Sprintf("%.0f %s%s", n, prefixes[0], unit))
	}
	return strings.TrimSpace(fmt.Sprintf("%.3g %s%s", n, prefixes[0], unit))
}
