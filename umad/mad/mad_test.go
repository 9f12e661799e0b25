package mad_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"testing"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/umad/mad"
)

// packet is a MAD with this header, and this data where an SMP has it.
func packet(header, data string) []byte {
	p := make([]byte, mad.Size)
	for offset, text := range map[int]string{0: header, 64: data} {
		if _, err := hex.Decode(p[offset:], bytes.ReplaceAll([]byte(text), []byte(" "), nil)); err != nil {
			panic(err)
		}
	}
	return p
}

func encode(t *testing.T, request interface{ Encode(uint32) ([]byte, error) }, transaction uint32) []byte {
	t.Helper()
	packet, err := request.Encode(transaction)
	if err != nil {
		t.Fatal(err)
	}
	return packet
}

func decode(reply []byte, attribute mad.Attribute) error {
	return mad.Get{Attribute: attribute}.Decode(reply)
}

func TestGet(t *testing.T) {
	for header, request := range map[string][]byte{
		"01010101 00000000 00000000 0a0b0c0d 0020 0000 00000000": encode(t, mad.Get{Attribute: &mad.SMInfo{Priority: 15}}, 0x0a0b0c0d),
		"01010101 00000000 00000000 00000001 0015 0000 00000002": encode(t, mad.Get{Attribute: &mad.PortInfo{}, Modifier: 2}, 1),
		"01030201 00000000 00000000 00000001 0001 0000 00000000": encode(t, mad.Get{Attribute: &mad.AdministrationInfo{}}, 1),
	} {
		if !bytes.Equal(request, packet(header, "")) {
			t.Errorf("want %s and then zeros, got %x", header, request)
		}
	}
}

const smInfoReply = "01010181 00000000 0000002a 00000001 0020"

func TestDecodeSMInfo(t *testing.T) {
	var info mad.SMInfo
	err := decode(packet(smInfoReply, "0002c90300000101 0000000000000000 0000027a e2"), &info)
	if want := (mad.SMInfo{GUID: 0x0002c90300000101, Activity: 634, Priority: 14, State: ib.Standby}); info != want || err != nil {
		t.Errorf("got %+v, %v", info, err)
	}
}

func TestDecodeRefusesAnInvalidReply(t *testing.T) {
	if err := decode(packet("01010181 000c0000 00000000 00000001 0020", ""), &mad.SMInfo{}); !errors.Is(err, mad.Unsupported) {
		t.Errorf("a refusal gave %v", err)
	}
	for name, reply := range map[string][]byte{
		"short":           packet(smInfoReply, "")[:24],
		"the request":     encode(t, mad.Get{Attribute: &mad.SMInfo{}}, 1),
		"other attribute": packet("01010181 00000000 00000000 00000001 0015", ""),
	} {
		if err := decode(reply, &mad.SMInfo{}); err == nil {
			t.Errorf("%s: accepted", name)
		}
	}
}

func TestDescriptionMayFillItsField(t *testing.T) {
	reply := packet("01010181 00000000 00000000 00000001 0010", "")
	copy(reply[64:], bytes.Repeat([]byte("n"), 100))
	var d mad.NodeDescription
	if err := decode(reply, &d); len(d.Text) != 64 {
		t.Errorf("got %q, %v", d.Text, err)
	}
}

func TestDirectedRoute(t *testing.T) {
	want := packet("01810101 00000002 00000000 00000001 0011 0000 00000000 0000000000000000 ffffffff", "")
	copy(want[129:], []byte{1, 7})
	if got, err := (mad.Get{Attribute: &mad.NodeInfo{}, Directed: true, Path: []uint8{1, 7}}).Encode(1); !bytes.Equal(got, want) {
		t.Errorf("got %x, %v", got, err)
	}
	if _, err := (mad.Get{Attribute: &mad.NodeInfo{}, Directed: true, Path: make([]uint8, 64)}).Encode(1); err == nil {
		t.Error("64 hops were accepted")
	}
	// The top bit of the status only says that the packet is on its way back.
	var node mad.NodeInfo
	if err := decode(packet("01810181 80000002 00000000 00000001 0011", "01010224"), &node); err != nil || node.Type != ib.Switch {
		t.Errorf("got %+v, %v", node, err)
	}
}

func TestExtendedSpeedsCanBeSwitchedOff(t *testing.T) {
	reply := packet("01010181 00000000 00000000 00000001 0015", "")
	data := reply[64:]
	data[30], data[32], data[35], data[56], data[62], data[63] = 0x13, 0x70, 0x07, 0x08, 0x0f, 30
	var info mad.PortInfo
	err := decode(reply, &info)
	if got := fmt.Sprint(info.Supported(), info.Enabled().Speeds); got != "{[1 4 2] [SDR DDR QDR FDR EDR HDR NDR XDR]} [SDR DDR QDR]" {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestOnlySMPsCarryTheMKey(t *testing.T) {
	const key = 0x1122334455667788
	for want, get := range map[[2]string]mad.Get{
		{"01010101 00000000 00000000 00000001 0020 0000 00000000 1122334455667788"}:          {Attribute: &mad.SMInfo{}, MKey: key},
		{"01810101 00000000 00000000 00000001 0020 0000 00000000 1122334455667788 ffffffff"}: {Attribute: &mad.SMInfo{}, MKey: key, Directed: true},
		// With its counters sent too, a request would differ from a reset only in its method.
		{"01040101 00000000 00000000 00000001 0012", "0007"}: {Attribute: &mad.PortCounters{Port: 7, SymbolErrors: 9}, MKey: key},
	} {
		if got := encode(t, get, 1); !bytes.Equal(got, packet(want[0], want[1])) {
			t.Errorf("want %s, got %x", want, got)
		}
	}
}

func TestRate(t *testing.T) {
	for want, bytes := range map[string]map[int]byte{
		"40 Gb/s (4X QDR)":  {31: 0x02, 32: 0x04, 35: 0x40},
		"200 Gb/s (2X NDR)": {31: 0x10, 32: 0x02, 35: 0x40, 62: 0x80},
		"800 Gb/s (4X XDR)": {31: 0x02, 32: 0x04, 35: 0x40, 56: 0x20},
		"0 Gb/s":            {31: 0x02, 32: 0x01, 35: 0x40}, // down
	} {
		reply := packet("01010181 00000000 00000000 00000001 0015", "")
		for offset, value := range bytes {
			reply[64+offset] = value
		}
		var info mad.PortInfo
		err := decode(reply, &info)
		if rate, _ := info.Rate(); rate.String() != want || err != nil {
			t.Errorf("got %v, %v; want %s", rate, err, want)
		}
	}
}
