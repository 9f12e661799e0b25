package paste

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
)

func init() {
	register(parser{
		tools:      []string{"lspci"},
		afterLabel: `[0-9a-f:]{5,}\.[0-7] [A-Z]`,
		isHeading:  isFunctionHeading,
		parse:      parseLspci,
	})
}

// A busReader reads lspci, at any verbosity, with or without numbers.
type busReader struct {
	functions map[hw.PCIAddress]*parsedFunction
	serials   map[ib.GUID][]hw.PCIAddress
	bridges   map[string]hw.PCIAddress // by the domain and bus below them

	current      *parsedFunction
	afterBlank   bool
	showsDrivers bool
}

// A parsedFunction is what lspci shows of one function.
type parsedFunction struct {
	host.Function
	pcie   hw.PCIe
	config hw.Config
	vpd    hw.VPD

	verbose, complete bool
	uncorrectable     []string // the bits that are set in UESta
}

var (
	functionHeading = lazy.Compile(`^((?:[0-9a-f]{4,8}:)?` + hw.BDFPattern + `) ([^:]+?)(?: \[([0-9a-f]{4})\])?: (.+)$`)
	numericIDs      = lazy.Compile(`(?:^|\[|Device )([0-9a-f]{4}):([0-9a-f]{4})\b`)
	unnamedDevice   = lazy.Compile(`\b[Dd]evice ([0-9a-f]{4})\b`)
	revision        = lazy.Compile(`\(rev ([0-9a-f]{2})\)`)
	suffixes        = lazy.Compile(` \((rev|prog-if) .*`)
)

// The names by which lspci shows the classes and vendors that matter here.
var (
	classNames = map[string]hw.PCIClass{
		"Infiniband controller": 0x0207, "InfiniBand": 0x0c06, "Ethernet controller": 0x0200, "Network controller": 0x0280,
		"VGA compatible controller": 0x0300, "3D controller": 0x0302, "Display controller": 0x0380, "Processing accelerators": 0x1200,
	}
	vendorNames = map[string]uint16{
		"Mellanox": firmware.PCIVendor, "NVIDIA": 0x10de, "Advanced Micro Devices, Inc. [AMD/ATI]": 0x1002,
		"QLogic": 0x1077, "Intel": 0x8086, "Red Hat": 0x1b36, "VMware": 0x15ad, "Microsoft": 0x1414,
	}
)

func isFunctionHeading(line string) bool {
	if !functionHeading().MatchString(line) {
		return false
	}
	_, err := hw.ParsePCIAddress(firstWord(line))
	return err == nil
}

func parseLspci(t *text) (bool, error) {
	r := &busReader{functions: map[hw.PCIAddress]*parsedFunction{}, serials: t.serials, bridges: map[string]hw.PCIAddress{}}
	for kind, line := range t.lines {
		switch kind {
		case ownHeading:
			r.heading(line)
		case bodyLine:
			r.field(line)
		default:
			r.leave()
		}
		if err := recordLimit.CheckItems(len(r.functions), "PCI functions"); err != nil {
			return false, err
		}
	}
	r.fill(t.facts)
	return len(r.functions) > 0, nil
}

func (r *busReader) leave() {
	if r.current != nil && r.afterBlank {
		r.current.complete = true
	}
	r.current = nil
}

func (r *busReader) heading(line string) {
	g := functionHeading().FindStringSubmatch(line)
	address, _ := hw.ParsePCIAddress(g[1]) // isFunctionHeading has checked it
	r.leave()
	if r.functions[address] == nil {
		r.functions[address] = &parsedFunction{}
	}
	f := r.functions[address]
	r.current, r.afterBlank = f, false
	f.Address, f.Name = address, suffixes().ReplaceAllString(g[4], "")
	f.config.Gone = strings.Contains(g[4], "(rev ff)")
	if rev := revision().FindStringSubmatch(g[4]); rev != nil && !f.config.Gone {
		f.Revision = fact.From(hw.ParseNumber[uint8]("0x" + rev[1]))
	}

	if class, err := hw.ParseNumber[uint16]("0x" + cmp.Or(g[3], strings.TrimPrefix(g[2], "Class "))); err == nil {
		f.Class = fact.Known(hw.PCIClass(class) << 8)
	} else if class, named := classNames[g[2]]; named {
		f.Class = fact.Known(class << 8)
	}
	for name, vendor := range vendorNames {
		if strings.HasPrefix(f.Name, name) {
			f.Vendor = fact.Known(vendor)
		}
	}
	if ids := numericIDs().FindStringSubmatch(f.Name); ids != nil {
		f.Vendor, f.DeviceID = fact.From(hw.ParseNumber[uint16]("0x"+ids[1])), fact.From(hw.ParseNumber[uint16]("0x"+ids[2]))
	} else if id := unnamedDevice().FindStringSubmatch(f.Name); id != nil {
		f.DeviceID = fact.From(hw.ParseNumber[uint16]("0x" + id[1]))
	}
}

func (r *busReader) pathTo(address hw.PCIAddress) (path []hw.PCIAddress) {
	const maxDepth = 32 // bus numbers in text can form a loop
	for len(path) < maxDepth {
		bridge, found := r.bridges[string(address[:len(address)-len(":00.0")])]
		if !found || bridge == address {
			break
		}
		path, address = append(path, bridge), bridge
	}
	slices.Reverse(path)
	return path
}

func (r *busReader) finish(f *parsedFunction) host.Function {
	f.Path = r.pathTo(f.Address)
	if f.config != (hw.Config{}) {
		f.pcie.Config = fact.Known(f.config)
	}
	// A block without a driver is evidence only if it is complete, and this lspci shows drivers.
	if !f.Driver.Known() && f.verbose && f.complete && r.showsDrivers {
		f.Driver = fact.Missing[string](fact.Gap{Reason: fact.Absent})
	}
	f.PCIeInfo = fact.Known(f.pcie)
	return f.Function
}

func (r *busReader) fill(facts *host.Facts) {
	r.leave()
	if len(r.functions) > 0 {
		facts.FunctionCount = fact.Known(len(r.functions))
	}
	for address, f := range r.functions {
		switch {
		case host.IsGPU(f.PCIIdentity):
			facts.GPUs[address] = r.finish(f)
		case f.IsAdapter():
			facts.Functions[address] = r.finish(f)
			if f.vpd != (hw.VPD{}) {
				facts.VPDs[address] = fact.Known(f.vpd)
			}
		default:
			continue
		}
		for _, bridge := range f.Path {
			facts.Bridges[bridge] = r.finish(r.functions[bridge])
		}
	}
}
