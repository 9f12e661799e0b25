package firmware

import "fmt"

// IMAGE_INFO says what an image of FS3 or later is.
const (
	infoSize = 0x400

	infoLayoutMajor = 0x000
	infoLayoutMinor = 0x001
	infoFlags       = 0x002
	infoVersion     = 0x004
	infoDate        = 0x010
	infoDeviceID    = 0x01c
	infoPSID        = 0x024
	infoSKU         = 0x035
	infoDTOCDivisor = 0x112
	infoHardware    = 0x118
	infoBurnSize    = 0x12c
	infoDescription = 0x1d0
	infoPartNumber  = 0x340
)

// The bits of infoFlags.
const (
	flagSecure    = 1 << 15
	flagSigned    = 1 << 14
	flagDebug     = 1 << 13
	flagUpdatable = 1 << 8 // through the running firmware, which is what checks signatures
	flagEncrypted = 3 << 3
)

func (p *tocParser) readInfo(info []byte) {
	p.info = info
	if info[infoLayoutMajor] != 0 {
		p.newer = fmt.Sprintf("layout %d of IMAGE_INFO", info[infoLayoutMajor])
		return
	}
	i, flags := &p.image, word(info, infoFlags)
	i.PSID = PSID(fixedString(info[infoPSID:][:maxPSIDLen]))
	i.Version, i.Date = versionAt(info[infoVersion:]), dateAt(info[infoDate:])
	i.Hardware = hardwareAt(info[infoHardware:][:16])
	i.Security.Secure, i.Security.Signed = flags&flagSecure != 0, flags&(flagSecure|flagSigned) != 0
	i.Security.Debug = flags&flagDebug != 0
	if info[infoLayoutMinor] >= 2 {
		i.Description, i.PartNumber = fixedString(info[infoDescription:][:256]), fixedString(info[infoPartNumber:][:64])
	}
	if info[infoLayoutMinor] >= 3 {
		i.DeviceID = word(info, infoDeviceID)
	}
}

// These three fields have the same encoding in every format.

func versionAt(field []byte) Version { return Version{word(field, 0), word(field, 4), word(field, 6)} }

// dateAt reads binary-coded decimal.
func dateAt(field []byte) string {
	if blank(field[:4]) {
		return ""
	}
	return fmt.Sprintf("%x-%x-%x", field[0:2], field[2:3], field[3:4])
}

func hardwareAt(list []byte) (chips []Hardware) {
	const maxChips = 16
	for ; len(list) >= 4 && dword(list, 0) != 0 && len(chips) < maxChips; list = list[4:] {
		chips = append(chips, Hardware{ID: word(list, 2), Revision: list[1]})
	}
	return chips
}
