package firmware_test

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/fixtures"
	"github.com/ibdoctor/ibdoctor/internal/samples"
)

const realImage = "firmware/fw-ConnectX3Pro-rel-2_42_5000-MCX312B-XCC_Ax-FlexBoot-3.4.752.bin"

var recipe = fixtures.FS2{
	PSID: "SM_2121000001000", Version: [3]uint16{2, 42, 5000}, DeviceID: 0x1003,
	PartNumber: "MCX354A-FCB_A2-A5", Description: "dual-port; FDR = 56 Gb/s", WholeCRC: true,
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

// readSample also takes the file out of a zip.
func readSample(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(samples.Path(t, name))
	if archive, notZip := zip.NewReader(bytes.NewReader(data), int64(len(data))); notZip == nil {
		var member io.Reader
		if member, err = archive.File[0].Open(); err == nil {
			data, err = io.ReadAll(member)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestIdentity(t *testing.T) {
	got := mustParse(t, recipe.Build())
	got.Sections = nil
	want := &firmware.Image{
		Format: firmware.FS2, PSID: "SM_2121000001000", Version: firmware.Version{Major: 2, Minor: 42, Subminor: 5000},
		Date: "2008-12-01", DeviceID: 0x1003, PartNumber: recipe.PartNumber, Description: recipe.Description,
		NodeGUID: 0x0002c9000100d050,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestBlankGUIDsAreNoDamage(t *testing.T) {
	blank := recipe
	blank.NodeGUID = ^uint64(0)
	if image := mustParse(t, blank.Build()); !image.BlankGUIDs || !image.Intact() {
		t.Errorf("blank is %v, damage %v", image.BlankGUIDs, image.Damage)
	}
}

func TestFlashDumps(t *testing.T) {
	large := recipe
	large.CodeSize = 5 * fixtures.FS2Chunk / 2
	for slot := range 2 {
		dump := large.Dump(slot)
		if image := mustParse(t, dump); !image.Intact() || image.PartNumber != recipe.PartNumber {
			t.Errorf("slot %d: %+v", slot, image)
		}
		dump[(2+slot)*fixtures.FS2Chunk] ^= 1
		if mustParse(t, dump).Intact() {
			t.Errorf("slot %d: damage in the second chunk passed", slot)
		}
	}
}

func passes(data []byte) bool {
	image, err := parse(data)
	return err == nil && image.Intact()
}

func TestEveryFlippedBitAndEveryCutIsCaught(t *testing.T) {
	data := recipe.Build()
	for bit := range 8 * len(data) {
		data[bit/8] ^= 1 << (bit % 8)
		if passes(data) {
			t.Errorf("a flip of bit %d in byte %#x passed", bit%8, bit/8)
		}
		data[bit/8] ^= 1 << (bit % 8)
	}
	for size := range data {
		if passes(data[:size]) {
			t.Errorf("the first %d of %d bytes passed", size, len(data))
		}
	}
	if passes(append(data, '\n')) || !passes(append(data, 0xff, 0xff, 0xff, 0xff)) {
		t.Error("like mstflint, only padding of whole words should pass")
	}
}

func TestDamageHidesThePSIDOnlyIfItIsThere(t *testing.T) {
	for text, want := range map[string]firmware.PSID{"code": "SM_2121000001000", "SM_2": ""} {
		image := mustParse(t, bytes.Replace(recipe.Build(), []byte(text), []byte("XXXX"), 1))
		if image.Intact() || image.PSID != want {
			t.Errorf("damage to %q: PSID %q, %v", text, image.PSID, image.Damage)
		}
	}
}

func TestCircularChainEnds(t *testing.T) {
	data := recipe.Build()
	at := mustParse(t, data).Sections[2].Offset
	binary.BigEndian.PutUint32(data[at+12:], uint32(at))
	damage := mustParse(t, data).Damage
	if !strings.Contains(damage[len(damage)-1].Problem, "circle") {
		t.Errorf("got %v", damage)
	}
}

func TestOtherFilesAreCalledWhatTheyAre(t *testing.T) {
	fs3 := recipe.Build()
	fs3[0x24] = 3
	for content, want := range map[string]string{
		"":                        "empty",
		"PK\x03\x04":              "zip",
		"\n<!DOCTYPE html>":       "web page",
		"version https://git-lfs": "LFS",
		"MFAR":                    "MFA",
		string(fs3):               "FS3",
		"MTFW\xab\xcd\xef\x00\xfa\xde\x12\x34\x56\x78\xde\xad\x01": "FS4",
		strings.Repeat("\xff", 1<<18):                              "not a firmware image",
	} {
		_, err := parse([]byte(content))
		if other, ok := errors.AsType[*firmware.UnreadableError](err); !ok || !strings.Contains(other.What, want) {
			t.Errorf("%.20q: got %v, want %q", content, err, want)
		}
	}
}

type failingDisk struct{ data []byte }

func (d failingDisk) ReadAt(p []byte, offset int64) (int, error) {
	if offset > 0x100 {
		return 0, syscall.EIO
	}
	return bytes.NewReader(d.data).ReadAt(p, offset)
}

func TestReadErrorIsNotCalledDamage(t *testing.T) {
	data := recipe.Build()
	if _, err := firmware.Parse(failingDisk{data}, int64(len(data))); !errors.Is(err, syscall.EIO) {
		t.Errorf("got %v", err)
	}
}

func TestPSIDs(t *testing.T) {
	for text, want := range map[string]bool{
		"MT_1090120019": true, "SM_2121000001000": true, "X6275M2_10G": true,
		"": false, "board_id": false, "InfiniPath_QLE7340": false, "HPE 100Gb 1-port": false, "UNKNOWN_BOARD": false,
	} {
		if _, err := firmware.ParsePSID(text); (err == nil) != want {
			t.Errorf("%q: %v", text, err)
		}
	}
	for image, want := range map[firmware.PSID]bool{
		"MT_0001000838": true, "MT_0000000838": false, "MT_00X1000838": false, "MT_0001000839": false, "NVD0001000838": false,
	} {
		if firmware.PSID("MT_0000000838").DiffersOnlyInMinor(image) != want {
			t.Errorf("%s: want %v", image, want)
		}
	}
}

func TestVersionsCompareAsNumbers(t *testing.T) {
	var versions []firmware.Version
	for _, text := range []string{"2.5.100", "2.6.000", "2.6.628", "2.11.500"} {
		v, err := firmware.ParseVersion(text)
		if err != nil {
			t.Fatal(err)
		}
		versions = append(versions, v)
	}
	if !slices.IsSortedFunc(versions, firmware.Version.Compare) || versions[1].String() != "2.6.0" {
		t.Errorf("got %v", versions)
	}
	for _, text := range []string{"fw_ver", "1.27", "1.2.3.4", "1.2.x", ""} {
		if v, err := firmware.ParseVersion(text); err == nil {
			t.Errorf("%q was read as %v", text, v)
		}
	}
}

func TestRealPSIDsAreAccepted(t *testing.T) {
	for _, row := range samples.Table(t, "psids.tsv") {
		if _, err := firmware.ParsePSID(row[0]); err != nil {
			t.Error(err)
		}
	}
}

func TestSampleImagesAgreeWithTheirIndex(t *testing.T) {
	for _, row := range samples.Table(t, "firmware/synthetic/index.tsv") {
		name, format, psid, version := row[0], row[1], row[2], row[3]
		image, err := parse(readSample(t, "firmware/synthetic/"+name))
		switch {
		case !strings.Contains(format, "FS2"):
			if err == nil {
				t.Errorf("%s is %s, and was read as %s", name, format, image.Format)
			}
		case err != nil || !image.Intact() || string(image.PSID) != psid || image.Version.String() != version:
			t.Errorf("%s: got %+v, %v", name, image, err)
		}
	}
}

func TestDamageToTheRealImageIsCaught(t *testing.T) {
	data, random := readSample(t, realImage), rand.New(rand.NewPCG(1, 2))
	if !passes(data) {
		t.Fatal("the untouched image fails")
	}
	for i := range 60 {
		at, bit := random.IntN(len(data)), byte(1)<<random.IntN(8)
		if i < 10 {
			at = 0x10 + i // the header, where mstflint exits 0
		}
		data[at] ^= bit
		if passes(data) {
			t.Errorf("a flip in byte %#x passed", at)
		}
		data[at] ^= bit
	}
}

func FuzzParse(f *testing.F) {
	f.Add(recipe.Build())
	f.Add(fixtures.FoundingImage.Build())
	f.Fuzz(func(t *testing.T, data []byte) {
		image, err := parse(data)
		if err != nil {
			return
		}
		for _, s := range image.Sections {
			if s.Offset+s.Size > int64(len(data)) {
				t.Errorf("%+v lies outside %d bytes", s, len(data))
			}
		}
	})
}
