package firmware

import "github.com/ibdoctor/ibdoctor/ib"

// IsPlaceholderGUID reports whether a GUID is one of the defaults in an image
// that was never on a card.
func IsPlaceholderGUID(guid ib.GUID) bool {
	const builderDefault = 0x0002c9000100d050
	return guid == 0 || guid == ^ib.GUID(0) || guid == builderDefault
}

func cardGUID(field []byte) ib.GUID {
	if guid := ib.GUID(bigEndian.Uint64(field)); !IsPlaceholderGUID(guid) {
		return guid
	}
	return 0
}
