package firmware_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/fixtures"
)

var (
	recipe = fixtures.FS2{
		PSID: "SM_2121000001000", Version: [3]uint16{2, 42, 5000}, DeviceID: 0x1003, Hardware: []uint32{0x1f5, 0x101f5},
		PartNumber: "MCX354A-FCB_A2-A5", Description: "dual-port; FDR = 56 Gb/s", WholeCRC: true,
	}
	infiniHost = fixtures.FS2{PSID: "MT_0150000001", Version: [3]uint16{5, 3, 0}, DeviceID: 0x6282}
	connectX4  = fixtures.ITOC{Generation: 3, PSID: "MT_2190110032", Version: [3]uint16{12, 28, 2006}, Hardware: 0x209}
	connectX6  = fixtures.ITOC{
		Generation: 4, PSID: "MT_0000000223", Version: [3]uint16{20, 39, 1002}, Hardware: 0x20f,
		PartNumber: "MCX653105A-HDA_Ax", Description: "single-port HDR",
	}
	connectX7 = fixtures.ITOC{Generation: 4, PSID: "MT_0000000838", Version: [3]uint16{28, 39, 1002}, Hardware: 0x218, CacheLines: true}
	connectX8 = fixtures.ITOC{Generation: 5, PSID: "MT_0000001513", Version: [3]uint16{40, 48, 1102}, Hardware: 0x21e, Protection: fixtures.Secure}
)

func with(i fixtures.ITOC, change func(*fixtures.ITOC)) fixtures.ITOC {
	change(&i)
	return i
}

func withProtection(i fixtures.ITOC, protection fixtures.Protection) fixtures.ITOC {
	i.Protection = protection
	return i
}

func encrypted(i fixtures.ITOC) fixtures.ITOC {
	i.Protection, i.Encrypted = fixtures.Secure, true
	return i
}

func parse(data []byte) (*firmware.Image, error) {
	return firmware.Parse(bytes.NewReader(data), int64(len(data)))
}

func mustParse(t *testing.T, data []byte) *firmware.Image {
	t.Helper()
	image, err := parse(data)
	if err != nil {
		t.Fatal(err)
	}
	return image
}

func every(firmware.PSID) bool { return true }

func scan(data []byte, want func(firmware.PSID) bool) ([]firmware.File, error) {
	return firmware.Scan(bytes.NewReader(data), int64(len(data)), want)
}

// scanOne expects exactly one image or archive.
func scanOne(t *testing.T, data []byte, want func(firmware.PSID) bool) firmware.File {
	t.Helper()
	files, err := scan(data, want)
	if err != nil || len(files) != 1 {
		t.Fatalf("got %+v, %v", files, err)
	}
	return files[0]
}

func imagesIn(file firmware.File) (images []*firmware.Image) {
	if file.Image != nil {
		images = append(images, file.Image)
	}
	for _, board := range file.Boards {
		if board.Image != nil {
			images = append(images, board.Image)
		}
	}
	return images
}

// passes reports whether a file holds firmware, and nothing in it is damaged or unprotected.
func passes(data []byte) bool {
	files, err := scan(data, every)
	for _, file := range files {
		images := imagesIn(file)
		if len(images) == 0 || slices.ContainsFunc(images, func(image *firmware.Image) bool {
			return !image.Intact() || slices.Contains(image.Unchecked, firmware.Unprotected)
		}) {
			return false
		}
	}
	return err == nil
}
