package firmware

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"io"
	"strings"
)

// Tags in the Image Info section of FS1 and FS2.
const (
	tagVersion        = 1
	tagBuildTime      = 2
	tagDeviceID       = 3
	tagPSID           = 4
	tagHardware       = 10
	tagBuilderVersion = 11 // builders that write it also write the whole-image CRC
	tagEnd            = 0xff
)

// readTags reads the list of tags that says what the image is.
func (p *chainParser) readTags(at int64, tags []byte) {
	for len(tags) >= 4 {
		tag, size := tags[0], int(dword(tags, 0)&0xffffff)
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
			p.image.Version = versionAt(value)
		case tag == tagBuildTime && size >= 8:
			p.image.Date = dateAt(value[4:])
		case tag == tagDeviceID && size >= 4:
			p.image.DeviceID = word(value, 2)
		case tag == tagPSID:
			p.image.PSID = PSID(fixedString(value[:min(size, maxPSIDLen)]))
		case tag == tagHardware:
			p.image.Hardware = hardwareAt(value)
		case tag == tagBuilderVersion:
			p.hasWholeCRC = true
		}
	}
	p.damaged(at, "the tags of the Image Info section do not end at the end of the section")
}

// readConfiguration reads the board's name from the .ini that the image was
// built with. The section is optional, so a failure here is not damage.
func (p *chainParser) readConfiguration(packed []byte) {
	const maxINISize = 1 << 20
	if p.image.PartNumber != "" {
		return
	}
	ini, err := zlib.NewReader(bytes.NewReader(packed))
	if err != nil {
		return
	}
	var group string
	for lines := bufio.NewScanner(io.LimitReader(ini, maxINISize)); lines.Scan(); {
		key, value, _ := strings.Cut(lines.Text(), "=")
		key = strings.TrimSpace(key)
		switch {
		case strings.HasPrefix(key, "["):
			group = key
		case group == "[PS_INFO]" && key == "Name":
			p.image.PartNumber = strings.TrimSpace(value)
		case group == "[PS_INFO]" && key == "Description":
			p.image.Description = strings.TrimSpace(value)
		}
	}
}
