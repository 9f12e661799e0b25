package mad_test

import (
	"bytes"
	"encoding/hex"
	"errors"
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
