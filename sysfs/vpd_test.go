package sysfs

import (
	"bytes"
	"testing"
)

// FuzzVPD checks that the fields come from the records that were read.
func FuzzVPD(f *testing.F) {
	f.Add([]byte("\x82\x03\x00CX6\x90\x0c\x00PN\x03MCXSN\x03MT1\x78"))
	f.Fuzz(func(t *testing.T, file []byte) {
		data, err := readOnlyRecords(bytes.NewReader(file))
		if err != nil {
			return
		}
		vpd, _ := parseVPD(data)
		if !bytes.HasPrefix(file, data) || !bytes.Contains(data, []byte(vpd.Serial)) || !bytes.Contains(data, []byte(vpd.PartNumber)) {
			t.Errorf("%q gave %q and %+v", file, data, vpd)
		}
	})
}
