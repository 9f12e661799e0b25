package mad_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"testing"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/umad/mad"
)

// smTable is a reply whose records are stride bytes apart. Each record's LID is its index.
func smTable(records, stride int) []byte {
	reply := packet("01030292 00000000 00000000 00000001 0018", "")[:56]
	binary.BigEndian.PutUint16(reply[44:], uint16(stride/8))
	for lid := range uint16(records) {
		reply = append(binary.BigEndian.AppendUint16(reply, lid), make([]byte, stride-2)...)
	}
	return reply
}

func TestQueryEncodesItsComponents(t *testing.T) {
	want := packet("01030212 00000000 00000000 00000001 0011", "")
	want[55], want[56+1] = 0x01, 0x2a
	if got := encode(t, mad.NodesWithLID(42), 1); !bytes.Equal(got, want) {
		t.Errorf("got %x", got)
	}
	if _, err := (mad.Query[mad.NodeRecord]{}).Encode(1); err == nil {
		t.Error("a zero query was encoded")
	}
}

func TestTablesOfAnyLengthAndStride(t *testing.T) {
	for _, c := range []struct{ records, stride int }{{0, 0}, {0, 32}, {1, 32}, {100, 32}, {7, 40}} {
		records, err := mad.AllManagers().Decode(smTable(c.records, c.stride))
		if len(records) != c.records || err != nil || c.records > 0 && records[c.records-1].LID != ib.LID(c.records-1) {
			t.Errorf("%+v: got %v, %v", c, records, err)
		}
	}
	if records, err := mad.AllManagers().Decode(smTable(3, 24)); err == nil {
		t.Errorf("records too short for their fields gave %v", records)
	}
}

// Where no SA runs, the node's kernel may respond, and uses GetResp for that.
func TestTableRefused(t *testing.T) {
	for _, header := range []string{"01030292 000c0000 00000000 00000001 0018", "01030281 000c0000 00000000 00000001 0018"} {
		if _, err := mad.AllManagers().Decode(packet(header, "")); !errors.Is(err, mad.Unsupported) {
			t.Errorf("%s: got %v", header, err)
		}
	}
}
