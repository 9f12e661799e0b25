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

func TestGet(t *testing.T) {
	for header, request := range map[string][]byte{
		"01010101 00000000 00000000 0a0b0c0d 0020 0000 00000000": mad.Get(&mad.SMInfo{Priority: 15}, 0, 0x0a0b0c0d),
		"01010101 00000000 00000000 00000001 0015 0000 00000002": mad.Get(&mad.PortInfo{}, 2, 1),
		"01030201 00000000 00000000 00000001 0001 0000 00000000": mad.Get(&mad.SAClassPortInfo{}, 0, 1),
	} {
		if !bytes.Equal(request, packet(header, "")) {
			t.Errorf("want %s and then zeros, got %x", header, request)
		}
	}
}

const smInfoReply = "01010181 00000000 0000002a 00000001 0020"

func TestDecodeSMInfo(t *testing.T) {
	var info mad.SMInfo
	err := mad.Decode(packet(smInfoReply, "0002c90300000101 0000000000000000 0000027a e2"), &info)
	if want := (mad.SMInfo{GUID: 0x0002c90300000101, Activity: 634, Priority: 14, State: ib.Standby}); info != want || err != nil {
		t.Errorf("got %+v, %v", info, err)
	}
}

func TestDecodeRefusesWhatIsNoAnswer(t *testing.T) {
	if err := mad.Decode(packet("01010181 000c0000 00000000 00000001 0020", ""), &mad.SMInfo{}); !errors.Is(err, mad.Unsupported) {
		t.Errorf("a refusal gave %v", err)
	}
	for name, reply := range map[string][]byte{
		"short":           packet(smInfoReply, "")[:24],
		"the request":     mad.Get(&mad.SMInfo{}, 0, 1),
		"other attribute": packet("01010181 00000000 00000000 00000001 0015", ""),
	} {
		if err := mad.Decode(reply, &mad.SMInfo{}); err == nil {
			t.Errorf("%s: accepted", name)
		}
	}
}

func TestDescriptionMayFillItsField(t *testing.T) {
	reply := packet("01010181 00000000 00000000 00000001 0010", "")
	copy(reply[64:], bytes.Repeat([]byte("n"), 100))
	var d mad.NodeDescription
	if err := mad.Decode(reply, &d); len(d.Text) != 64 {
		t.Errorf("got %q, %v", d.Text, err)
	}
}

func TestDirectedRoute(t *testing.T) {
	want := packet("01810101 00000002 00000000 00000001 0011 0000 00000000 0000000000000000 ffffffff", "")
	copy(want[129:], []byte{1, 7})
	if got, err := mad.GetDirected(&mad.NodeInfo{}, 0, 1, []uint8{1, 7}); !bytes.Equal(got, want) {
		t.Errorf("got %x, %v", got, err)
	}
	if _, err := mad.GetDirected(&mad.NodeInfo{}, 0, 1, make([]uint8, 64)); err == nil {
		t.Error("64 hops were accepted")
	}
	// The top bit of the status only says that the packet is on its way back.
	var node mad.NodeInfo
	if err := mad.Decode(packet("01810181 80000002 00000000 00000001 0011", "01010224"), &node); err != nil || node.Type != ib.Switch {
		t.Errorf("got %+v, %v", node, err)
	}
}

func TestExtendedSpeedsCanBeSwitchedOff(t *testing.T) {
	reply := packet("01010181 00000000 00000000 00000001 0015", "")
	data := reply[64:]
	data[30], data[32], data[35], data[56], data[62], data[63] = 0x13, 0x70, 0x07, 0x08, 0x0f, 30
	var info mad.PortInfo
	err := mad.Decode(reply, &info)
	if got := fmt.Sprint(info.Supported(), info.Enabled().Speeds); got != "{[1 4 2] [SDR DDR QDR FDR EDR HDR NDR XDR]} [SDR DDR QDR]" {
		t.Errorf("got %s, %v", got, err)
	}
}
