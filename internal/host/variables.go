package host

import (
	"slices"
	"strconv"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/group"
)

// A VariableName is a setting by which a library chooses its ports or its GID.
type VariableName string

// The settings that are checked.
const (
	NCCLDevices  VariableName = "NCCL_IB_HCA"
	NCCLGIDIndex VariableName = "NCCL_IB_GID_INDEX"
	NCCLDisabled VariableName = "NCCL_IB_DISABLE"
	UCXDevices   VariableName = "UCX_NET_DEVICES"
	UCXGIDIndex  VariableName = "UCX_IB_GID_INDEX"
)

// VariableNames lists them.
func VariableNames() []VariableName {
	return []VariableName{NCCLDevices, NCCLGIDIndex, NCCLDisabled, UCXDevices, UCXGIDIndex}
}

// NCCLFile holds the settings that NCCL uses where the environment has none.
const NCCLFile = "/etc/nccl.conf"

// A Variable is the value of one such setting.
type Variable struct {
	Name   VariableName `json:"name"`
	Value  string       `json:"value"`
	InFile bool         `json:"in_file,omitempty"` // NCCLFile, and not ibdoctor's own environment
}

func (v Variable) String() string {
	if v.InFile {
		return string(v.Name) + "=" + v.Value + " in " + NCCLFile
	}
	return string(v.Name) + "=" + v.Value
}

// Variable has an empty value if the setting is not made, or NCCL is told not to use RDMA.
func (f *Facts) Variable(name VariableName) Variable {
	if (name == NCCLDevices || name == NCCLGIDIndex) && f.Variable(NCCLDisabled).Value == "1" {
		return Variable{Name: name}
	}
	if at := slices.IndexFunc(f.Variables, func(v Variable) bool { return v.Name == name }); at >= 0 {
		return f.Variables[at]
	}
	return Variable{Name: name}
}

// Index reports false for a value that lets the library choose, such as -1 or auto.
func (v Variable) Index() (uint16, bool) {
	index, err := strconv.ParseUint(strings.TrimSpace(v.Value), 0, 16)
	return uint16(index), err == nil
}

// A Selection is the ports that a library is told to use.
type Selection struct {
	Patterns []PortPattern // none selects all
	Excludes bool
}

// A PortPattern is one entry of such a list.
type PortPattern struct {
	Text     string
	device   string
	port     int // zero for any
	isPrefix bool
}

// Selection reads a list of devices as the library does. It reports false for a list of UCX that may also name other things than ports.
func (v Variable) Selection() (s Selection, isComplete bool) {
	list, excludes := strings.CutPrefix(v.Value, "^")
	list, isExact := strings.CutPrefix(list, "=")
	if v.Name == UCXDevices && list == "all" {
		return s, true
	}
	s.Excludes, isComplete = excludes, true
	for entry := range strings.SplitSeq(list, ",") {
		device, rest, hasPort := strings.Cut(entry, ":")
		digits, _, _ := strings.Cut(rest, ":") // NCCL's rail and plane may follow
		port, _ := strconv.Atoi(digits)
		switch {
		case device == "":
		case v.Name == UCXDevices && (!hasPort && !isOnlyADevice(device) || strings.Contains(entry, "[")): // an interface for TCP, or a range
			isComplete = false
		default:
			s.Patterns = append(s.Patterns, PortPattern{entry, device, port, v.Name == NCCLDevices && !isExact})
		}
	}
	return s, isComplete
}

// isOnlyADevice is false for a name such as ibp59s0, which udev gives to both an RDMA device and its interface.
func isOnlyADevice(name string) bool {
	return strings.HasPrefix(name, "mlx4_") || strings.HasPrefix(name, "mlx5_")
}

// Matches reports whether the entry names a port.
func (p PortPattern) Matches(device string, port uint8) bool {
	return (device == p.device || p.isPrefix && strings.HasPrefix(device, p.device)) && (p.port == 0 || p.port == int(port))
}

// Has reports whether the library may use a port.
func (s Selection) Has(device string, port uint8) bool {
	listed := len(s.Patterns) == 0 || slices.ContainsFunc(s.Patterns, func(p PortPattern) bool { return p.Matches(device, port) })
	return listed != s.Excludes
}

// WithWholeNames replaces each prefix in NCCL's list by the devices that it matches, so that the list survives their renaming.
func (v Variable) WithWholeNames(devices []string) Variable {
	s, _ := v.Selection()
	if len(s.Patterns) == 0 || !s.Patterns[0].isPrefix {
		return v
	}
	const maxPatterns = 512 // a real list has at most 1,024 bytes
	var entries []string
	for _, pattern := range s.Patterns[:min(len(s.Patterns), maxPatterns)] {
		before := len(entries)
		for _, device := range devices {
			if strings.HasPrefix(device, pattern.device) {
				entries = append(entries, device+pattern.Text[len(pattern.device):])
			}
		}
		if len(entries) == before {
			entries = append(entries, pattern.Text)
		}
	}
	if v.Value = "=" + strings.Join(group.Unique(entries), ","); s.Excludes {
		v.Value = "^" + v.Value
	}
	return v
}
