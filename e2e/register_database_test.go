package e2e

import (
	"encoding/xml"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ibdoctor/ibdoctor/umad/mad"
)

// A registerDatabase is one of mstflint's .adb files.
type registerDatabase struct {
	Nodes []databaseNode `xml:"node"`
}

type databaseNode struct {
	Name   string `xml:"name,attr"`
	Fields []struct {
		Name       string `xml:"name,attr"`
		Offset     string `xml:"offset,attr"`
		Size       string `xml:"size,attr"`
		Subnode    string `xml:"subnode,attr"`
		SelectedBy string `xml:"selected_by,attr"`
		LastIndex  string `xml:"high_bound,attr"`
	} `xml:"field"`
}

// addBits lists the bits of each field of a node, counted from the first bit on the wire. Of a union it takes the selected members.
func (d registerDatabase) addBits(bits map[string][]int, node, suffix string, start int, selected []string) {
	inBits := func(text string) int {
		var bytes, more int
		_, _ = fmt.Sscanf(text, "0x%x.%d", &bytes, &more) // a wrong offset fails the comparison
		return 8*bytes + more
	}
	for _, f := range d.Nodes[slices.IndexFunc(d.Nodes, func(n databaseNode) bool { return n.Name == node })].Fields {
		offset, size := inBits(f.Offset), inBits(f.Size)
		first := start + offset/32*32
		if size < 32 { // the offset within a word counts from its lowest bit
			first += 32 - offset%32 - size
		}
		last, _ := strconv.Atoi(f.LastIndex) // it is empty but for an array
		switch {
		case f.SelectedBy != "" && !slices.Contains(selected, f.SelectedBy):
		case f.Subnode != "" && last > 0:
			for i := range last + 1 {
				d.addBits(bits, f.Subnode, fmt.Sprint(i), first+i*size/(last+1), selected)
			}
		case f.Subnode != "" && f.Subnode != "uint64":
			d.addBits(bits, f.Subnode, suffix, first, selected)
		case bits[f.Name+suffix] == nil:
			for bit := range size {
				bits[f.Name+suffix] = append(bits[f.Name+suffix], first+bit)
			}
		}
	}
}

// addValues lists the fields of an attribute by their paths, the unexported ones too.
func addValues(values map[string]string, path string, v reflect.Value) {
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			addValues(values, strings.TrimPrefix(path+"."+v.Type().Field(i).Name, "."), v.Field(i))
		}
	case reflect.Array:
		for i := range v.Len() {
			addValues(values, fmt.Sprint(path, i), v.Index(i))
		}
	default:
		values[path] = fmt.Sprint(v)
	}
}

// decodedBits finds the bits on which each field of an attribute depends, by changing one bit of a reply at a time.
func decodedBits(t *testing.T, attribute mad.Attribute, dataOffset int) map[string][]int {
	t.Helper()
	get := mad.Get{Attribute: attribute}
	request, err := get.Encode(1)
	if err != nil {
		t.Fatal(err)
	}
	reply := get.EncodeResponse(request)
	for i := dataOffset + 8; i < len(reply); i++ {
		reply[i] = 0xff // a zero would end a text
	}
	decode := func() map[string]string {
		values := map[string]string{}
		if get.Decode(reply) == nil { // it refuses another page
			addValues(values, "", reflect.ValueOf(attribute).Elem())
		}
		return values
	}
	bits, before := map[string][]int{}, decode()
	for path := range before {
		bits[path] = nil
	}
	for bit := range 8 * (len(reply) - dataOffset) {
		reply[dataOffset+bit/8] ^= 0x80 >> (bit % 8)
		for path, value := range decode() {
			if value != before[path] {
				bits[path] = append(bits[path], bit)
			}
		}
		reply[dataOffset+bit/8] ^= 0x80 >> (bit % 8)
	}
	return bits
}

// A layout names the database's fields for each of an attribute's.
// A # stands for each lane, a < for a part of the field, and a ? for a field that the database lacks.
type layout struct {
	attribute      mad.Attribute
	node, selected string
	fields         string
	switchOnly     bool
}

func layouts() []layout {
	const port = "Port.Number=local_port+lp_msb Port.IsLocal=<pnat "
	return []layout{
		{attribute: &mad.GeneralInfo{}, node: "mgir_ext", // GeneralInfo begins as MGIR does
			fields: `UptimeSeconds=uptime PSID=psid version0=major version1=minor version2=sub_minor
			extendedVersion0=extended_major extendedVersion1=extended_minor extendedVersion2=extended_sub_minor capabilities=?`},
		{attribute: &mad.LinkOperation{}, node: "pddr_reg_ext", selected: "Operational_info_page InfiniBand",
			fields: port + `State=phy_mngr_fsm_state Loopback=loopback_mode FEC=fec_mode_active protocol=proto_active
			cableSpeeds=cable_link_speed_cap cableWidths=cable_link_width_cap speed=link_speed_active width=link_width_active`},
		{attribute: &mad.LinkStatus{}, node: "pddr_reg_ext", selected: "Troubleshooting_info_page Monitor_opcodes",
			fields: port + "Opcode=monitor_opcode Message=status_message"},
		{attribute: &mad.LinkDrop{}, node: "pddr_reg_ext", selected: "link_down_info",
			fields: port + "LocalReason=local_reason_opcode RemoteReason=remote_reason_opcode Reason=e2e_reason_opcode"},
		{attribute: &mad.ModuleInfo{}, node: "pddr_reg_ext", selected: "Module_info_page",
			fields: port + `Type=cable_type Vendor=vendor_name PartNumber=vendor_pn Serial=vendor_sn Temperature=temperature Supply=voltage
			TemperatureLimits.Low=temperature_low_th TemperatureLimits.High=temperature_high_th
			SupplyLimits.Low=voltage_low_th SupplyLimits.High=voltage_high_th RxPower#=rx_power_lane# TxPower#=tx_power_lane#
			RxLimits.Low=rx_power_low_th RxLimits.High=rx_power_high_th TxLimits.Low=tx_power_low_th TxLimits.High=tx_power_high_th
			form=cable_identifier length=cable_length state=module_st monitors=monitor_cap_mask`},
		{attribute: &mad.PhysicalStatistics{}, node: "ppcnt_reg_ext", selected: "Physical_Layer_Statistical_Counters",
			fields: port + `Milliseconds=time_since_last_clear_high+time_since_last_clear_low ReceivedBits=phy_received_bits_high+phy_received_bits_low
			LaneErrors#=phy_raw_errors_lane#_high+phy_raw_errors_lane#_low EffectiveErrors=phy_effective_errors_high+phy_effective_errors_low
			SymbolErrors=phy_symbol_errors_high+phy_symbol_errors_low RawBER.Coefficient=raw_ber_coef RawBER.Magnitude=raw_ber_magnitude
			EffectiveBER.Coefficient=effective_ber_coef EffectiveBER.Magnitude=effective_ber_magnitude
			SymbolBER.Coefficient=symbol_ber_coef SymbolBER.Magnitude=symbol_ber_magnitude`},
		{attribute: &mad.PortMapping{}, node: "plib_reg_ext", switchOnly: true, fields: "LocalPort=local_port+lp_msb Port=ib_port"},
		{attribute: &mad.LaneMapping{}, node: "pmlp_reg_ext", fields: "LocalPort=local_port+lp_msb width=width rxDiffers=rxtx rx#=rx_lane# tx#=tx_lane#"},
		{attribute: &mad.ChipTemperature{}, node: "mtmp_ext", switchOnly: true,
			fields: "Now=temperature Limits.High=temperature_threshold_hi Limits.Low=temperature_threshold_lo"},
		{attribute: &mad.Fans{}, node: "mfcr_ext", switchOnly: true, fields: "Present=tacho_active+tacho_active_msb"},
		{attribute: &mad.FanAlarms{}, node: "fore_ext", switchOnly: true,
			fields: "TooSlow=fan_under_limit+fan_under_limit_msb TooFast=fan_over_limit+fan_over_limit_msb"},
		{attribute: &mad.PowerSupplies{}, node: "msps_ext", switchOnly: true, // the database gives only the place of each supply
			fields: "Supplies0.presence=<psu0 Supplies0.output=<psu0 Supplies1.presence=<psu1 Supplies1.output=<psu1"},
	}
}

func (l layout) compare(t *testing.T, d registerDatabase) {
	t.Helper()
	dataOffset := 36
	if _, isRegister := l.attribute.(mad.Register); !isRegister {
		dataOffset = 32
	}
	ours, theirs := decodedBits(t, l.attribute, dataOffset), map[string][]int{}
	d.addBits(theirs, l.node, "", 0, strings.Fields(l.selected))
	unlisted := maps.Clone(ours)
	for pair := range strings.FieldsSeq(l.fields) {
		for lane := range mad.MaxLanes {
			path, names, _ := strings.Cut(strings.ReplaceAll(pair, "#", fmt.Sprint(lane)), "=")
			delete(unlisted, path)
			var want []int
			for name := range strings.SplitSeq(strings.TrimPrefix(names, "<"), "+") {
				want = append(want, theirs[name]...)
			}
			want = slices.DeleteFunc(want, func(bit int) bool {
				return bit >= 8*(mad.Size-dataOffset) || strings.HasPrefix(names, "<") && !slices.Contains(ours[path], bit)
			})
			if slices.Sort(want); names != "?" && (len(want) == 0 || !slices.Equal(ours[path], want)) {
				t.Errorf("%T: %s is in bits %v, and %s in %v", l.attribute, path, ours[path], names, want)
				break
			}
		}
	}
	if len(unlisted) > 0 {
		t.Errorf("%T has fields that are not compared: %v", l.attribute, slices.Sorted(maps.Keys(unlisted)))
	}
}

func TestEveryRegisterFieldIsWhereMstflintHasIt(t *testing.T) {
	t.Parallel()
	needRig(t, "mstlink")
	for _, device := range []string{"hca", "switch"} {
		t.Run(device, func(t *testing.T) {
			content, err := os.ReadFile(filepath.Join(os.Getenv("PEERS_PRM"), device, "ext/register_access_table.adb"))
			if err != nil {
				t.Fatal(err)
			}
			var d registerDatabase
			if err := xml.Unmarshal(content, &d); err != nil {
				t.Fatal(err)
			}
			for _, l := range layouts() {
				if !l.switchOnly || device == "switch" {
					l.compare(t, d)
				}
			}
		})
	}
}
