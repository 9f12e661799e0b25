package selftest

import (
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
)

// A Tool is the name of a program that only reads.
type Tool string

const (
	ibstat    Tool = "ibstat"
	sminfo    Tool = "sminfo"
	smpquery  Tool = "smpquery"
	perfquery Tool = "perfquery"
	ibtracert Tool = "ibtracert"
	lspci     Tool = "lspci"
)

// SendsSMPs reports whether an M_Key would stop the tool.
func (t Tool) SendsSMPs() bool { return t == sminfo || t == smpquery || t == ibtracert }

const exitPorts = "exit ports"

var (
	sminfoLine = lazy.Compile(`sm lid (?P<lid>\d+) sm guid (?P<guid>0x\w+), activity count (?P<activity>\d+) priority (?P<priority>\d+) state (?P<state>\d+)`)
	lspciLine  = lazy.Compile(`(?m)^\S+ \w{4}: (?P<Vendor>\w{4}):(?P<Device>\w{4})|MaxPayload (?P<MaxPayload>\d+) bytes, MaxReadReq (?P<MaxReadReq>\d+)`)
	lspciLink  = lazy.Compile(`(LnkSta|LnkCap):.*Speed ([\d.]+)GT/s.*, Width (x\d+)`)
	routeHop   = lazy.Compile(`(?m)^\[(\d+)\] -> `)
)

// valuesIn returns the values that a tool printed, by name.
// It does not use the parsers of pasted text, so that a fault in those cannot hide one in the readers.
func (t Tool) valuesIn(output string) map[string]string {
	values := map[string]string{}
	switch t {
	case sminfo:
		addGroups(values, sminfoLine, output)
	case lspci:
		addGroups(values, lspciLine, output)
		for _, match := range lspciLink().FindAllStringSubmatch(output, -1) {
			values[match[1]] = match[2] + " GT/s " + match[3]
		}
	case ibtracert:
		var exits []string
		for _, match := range routeHop().FindAllStringSubmatch(output, -1) {
			exits = append(exits, match[1])
		}
		values[exitPorts] = strings.Join(exits, ",")
	default:
		for line := range strings.Lines(output) {
			name, text, _ := strings.Cut(strings.TrimSpace(line), ":")
			if text = strings.TrimLeft(text, ". "); hasName(text) {
				values[name] = strings.TrimSuffix(text, " (FDR10)")
			}
		}
	}
	return values
}

// hasName is false of a value that is newer than the tool.
func hasName(text string) bool {
	return !strings.HasPrefix(text, "undefined (") && !strings.HasPrefix(text, "?")
}

func addGroups(values map[string]string, pattern lazy.Regexp, output string) {
	for _, match := range pattern().FindAllStringSubmatch(output, -1) {
		for i, name := range pattern().SubexpNames() {
			if name != "" && match[i] != "" {
				values[name] = match[i]
			}
		}
	}
}
