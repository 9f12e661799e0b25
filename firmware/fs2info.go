package firmware

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"fmt"
	"io"
	"strings"
)

// Tags in the Image Info section.
const (
	tagVersion        = 1
	tagBuildTime      = 2
	tagDeviceID       = 3
	tagPSID           = 4
	tagBuilderVersion = 11 // builders that write it also write the whole-image CRC
	tagEnd            = 0xff
)

// readInfo reads the list of tags that says what the image is.
func (p *fs2Parser) readInfo(at int64, tags []byte) {
	for len(tags) >= 4 {
		tag, size := tags[0], int(bigEndian.Uint32(tags)&0xffffff)
		if size > len(tags)-4 {
			break
		}
		value := tags[4 : 4+size]
		tags = tags[4+size:]
		switch {
		case tag == tagEnd && len(tags) == 0:
			return
		case tag == tagEnd:
			tags = nil
		case tag == tagVersion && size >= 8:
			p.image.Version = Version{bigEndian.Uint16(value), bigEndian.Uint16(value[4:]), bigEndian.Uint16(value[6:])}
		case tag == tagBuildTime && size >= 8: // BCD
			p.image.Date = fmt.Sprintf("%x-%x-%x", value[4:6], value[6:7], value[7:8])
		case tag == tagDeviceID && size >= 4:
			p.image.DeviceID = bigEndian.Uint16(value[2:])
		case tag == tagPSID:
			text, _, _ := bytes.Cut(value[:min(size, longestPSID)], []byte{0})
			p.image.PSID = PSID(text)
		case tag == tagBuilderVersion:
			p.hasWholeCRC = true
		}
	}
	p.damaged(at, "the tags of the Image Info section do not end where it does")
}

// readConfiguration takes the board's name from the .ini that the image was
// built with. The section is optional, so a failure here is no damage.
func (p *fs2Parser) readConfiguration(packed []byte) {
	const longestINI = 1 << 20
	if p.image.PartNumber != "" {
		return
	}
	ini, err := zlib.NewReader(bytes.NewReader(packed))
	if err != nil {
		return
	}
	var group string
	for lines := bufio.NewScanner(io.LimitReader(ini, longestINI)); lines.Scan(); {
		key, value, _ := strings.Cut(lines.Text(), "=")
		switch key = strings.TrimSpace(key); {
		case strings.HasPrefix(key, "["):
			group = key
		case group == "[PS_INFO]" && key == "Name":
			p.image.PartNumber = strings.TrimSpace(value)
		case group == "[PS_INFO]" && key == "Description":
			p.image.Description = strings.TrimSpace(value)
		}
	}
}
