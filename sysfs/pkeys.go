package sysfs

import (
	"errors"
	"slices"
	"strconv"

	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/ib"
)

// PKeys reads a port's P_Keys, until enough returns true, since each read is
// a firmware command. A nil enough reads them all. Empty entries are left out.
func (f FS) PKeys(device string, port uint8, enough func([]ib.PKey) bool) ([]ib.PKey, error) {
	dir := f.portDir(device, port).At("pkeys")
	names, err := dir.List()
	slices.SortStableFunc(names, func(a, b string) int { return len(a) - len(b) }) // by number
	keys := []ib.PKey{}
	for _, name := range names {
		key := read(dir.At(name), hw.ParseNumber[ib.PKey])
		if !key.Known() {
			return nil, errors.New(key.Gap().String())
		}
		if key.Or(0).Partition() == 0 {
			continue
		}
		keys = append(keys, key.Or(0))
		if enough != nil && enough(keys) {
			break
		}
	}
	return keys, err
}

// DefaultPKeyIndex finds the default partition in a port's P_Key table. It is
// not always first: clouds put the tenant's key there.
func (f FS) DefaultPKeyIndex(device string, port uint8) (uint16, error) {
	const searched = 8 // each read is a firmware command
	for index := range uint16(searched) {
		key := read(f.portDir(device, port).At("pkeys", strconv.Itoa(int(index))), hw.ParseNumber[ib.PKey])
		if key.Or(0).Default() {
			return index, nil
		}
	}
	return 0, errors.New("the port was not seen to belong to the default partition")
}
