package paste

import (
	"slices"
	"strconv"
	"strings"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
)

var (
	linkField    = lazy.Compile(`Speed (\d{1,3}(?:\.\d)?) ?GT/s.*?, Width x(\d{1,2})\b`)
	payloadField = lazy.Compile(`^(DevCap: ?)?MaxPayload (\d{3,4}) bytes(?:, MaxReadReq (\d{3,4}) bytes)?`)
	secondaryBus = lazy.Compile(`secondary=([0-9a-f]{2})`)
	serialNumber = lazy.Compile(`Device Serial Number ((?:[0-9a-f]{2}-){7}[0-9a-f]{2})`)
)

func (r *busReader) field(line string) {
	f := r.current
	r.afterBlank = line == ""
	if f == nil || line == "" {
		return
	}
	key, value, _ := strings.Cut(line, ":")
	value = strings.TrimSpace(value)
	switch key {
	case "Control", "Flags":
		f.verbose = true
		if _, node, found := strings.Cut(value, "NUMA node "); found {
			node, _, _ = strings.Cut(node, ",")
			f.NUMANode = fact.From(hw.ParseNumber[uint16](node))
		}
	case "NUMA node":
		f.NUMANode = fact.From(hw.ParseNumber[uint16](value))
	case "Bus":
		if g := secondaryBus().FindStringSubmatch(value); g != nil {
			domain := f.Address[:len(f.Address)-len("03:00.0")]
			r.bridges[string(domain)+g[1]] = f.Address
		}
	case "Kernel driver in use":
		f.Driver, r.showsDrivers = fact.Known(value), true
	case "Kernel modules": // lspci prints this after the driver
		if !f.Driver.Known() && f.verbose {
			f.Driver = fact.Missing[string](fact.Gap{Reason: fact.Absent})
		}
	case "Capabilities":
		if value == "<access denied>" {
			denied := fact.Gap{Reason: fact.Denied, Detail: "lspci was not run as root"}
			f.pcie.Link = fact.Missing[hw.PCIeLink](denied)
		} else if g := serialNumber().FindStringSubmatch(value); g != nil {
			guid, _ := ib.ParseGUID(strings.ReplaceAll(g[1], "-", "")) // the pattern has checked it
			r.serials[guid] = append(r.serials[guid], f.Address)
		}
	default:
		f.capabilityField(key, value, line)
	}
}

func (f *parsedFunction) capabilityField(key, value, line string) {
	switch {
	case key == "LnkCap":
		readLink(&f.pcie.MaxLink, value)
	case key == "LnkSta":
		readLink(&f.pcie.Link, value)
	case key == "ACSCtl":
		f.config.Redirects = new(strings.Contains(value, "ReqRedir+") || strings.Contains(value, "CmpltRedir+"))
	case key == "UESta":
		f.uncorrectable = flagsSet(value)
	case key == "UEMsk":
		masked := flagsSet(value)
		latched := slices.DeleteFunc(f.uncorrectable, func(name string) bool { return slices.Contains(masked, name) })
		f.pcie.Errors = fact.Known(hw.AER{Latched: latched})
	case key == "Product Name":
		f.vpd.Name = value
	case strings.HasPrefix(key, "[PN]"):
		f.vpd.PartNumber = value
	case strings.HasPrefix(key, "[SN]"):
		f.vpd.Serial = value
	case strings.HasPrefix(key, "[V") && strings.Contains(value, hw.NVSwitchMark):
		f.vpd.ManagesNVSwitch = true
	}
	switch g := payloadField().FindStringSubmatch(line); {
	case g == nil:
	case g[1] != "":
		f.config.PayloadCapable, _ = strconv.Atoi(g[2])
	default:
		f.config.MaxPayload, _ = strconv.Atoi(g[2])
		f.config.MaxReadRequest, _ = strconv.Atoi(g[3])
	}
}

// readLink ignores lspci's "downgraded", which compares a link with only one of
// its ends. It keeps the first value: after grep, the next may be another function's.
func readLink(link *fact.Of[hw.PCIeLink], value string) {
	if g := linkField().FindStringSubmatch(value); g != nil && !link.Known() {
		speed, _ := strconv.ParseFloat(g[1], 64)
		if width, _ := hw.ParseNumber[uint8](g[2]); width > 0 && speed > 0 {
			*link = fact.Known(hw.PCIeLink{GTs: speed, Width: width})
		}
	}
}

func flagsSet(flags string) (set []string) {
	for flag := range strings.FieldsSeq(flags) {
		if name, isSet := strings.CutSuffix(flag, "+"); isSet {
			set = append(set, name)
		}
	}
	return set
}
