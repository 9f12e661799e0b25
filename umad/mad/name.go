package mad

import (
	"fmt"
	"reflect"
)

var registerNames = map[uint16]string{
	registerPMLP: "PMLP", registerPPCNT: "PPCNT", registerPLIB: "PLIB", registerPDDR: "PDDR",
	registerMFCR: "MFCR", registerFORE: "FORE", registerMTMP: "MTMP", registerMSPS: "MSPS",
}

// Name names an attribute for a person, as in "PortInfo" or "PDDR page 3".
func Name(a Attribute) string {
	r, isRegister := a.(Register)
	if !isRegister {
		return reflect.TypeOf(a).Elem().Name()
	}
	id := r.register()
	if id.number == registerPDDR {
		return fmt.Sprintf("PDDR page %d", id.page)
	}
	return registerNames[id.number]
}
