package catalog

import (
	"strings"
	"testing"
)

func TestStatusesAndSyndromesAgree(t *testing.T) {
	for status, syndrome := range map[int]int{1: 0x01, 4: 0x04, 5: 0x05, 10: 0x13, 12: 0x15, 13: 0x16, 16: 0x22} {
		if WCStatus(status).Name != CQESyndrome(syndrome).Name {
			t.Errorf("status %d is %s, and syndrome 0x%x is %s", status, WCStatus(status), syndrome, CQESyndrome(syndrome))
		}
	}
	for _, c := range []Completion{WCStatus(-1), WCStatus(22), CQESyndrome(0), CQESyndrome(3)} {
		if !strings.Contains(c.meaning, "unknown") {
			t.Errorf("got %s", c)
		}
	}
}

func TestDecodeCQE(t *testing.T) {
	zeros := strings.Repeat(" 00", 16)
	for dump, want := range map[string]string{
		"dump error cqe " + strings.Repeat("00000000 ", 13) + "93003204 10000a4d 0000c2d2": "LOC_PROT_ERR",
		"(pid 12): dump error cqe 00000000:" + zeros + " 00000010:" + zeros + " 00000020:" + zeros +
			" 00000030: 00 00 00 00 00 00 88 13 08 00 01 0a 00 02 c1 d2": "REM_ACCESS_ERR",
		"dump error cqe 00000000:" + zeros: "",
	} {
		if got, _ := decodeCQE(dump); got.Name != want {
			t.Errorf("%q: got %q, want %q", dump, got.Name, want)
		}
	}
}
