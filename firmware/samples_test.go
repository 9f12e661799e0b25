package firmware_test

import (
	"archive/zip"
	"bytes"
	"flag"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/fixtures/samples"
)

var thorough = flag.Bool("thorough", false, "verify every image in the real archives, and damage the real files in many more places")

func readSample(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(samples.Path(t, name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func unzipped(t *testing.T, data []byte) []byte {
	t.Helper()
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	var content io.Reader
	if err == nil {
		content, err = archive.File[0].Open()
	}
	if err == nil {
		data, err = io.ReadAll(content)
	}
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestRealPSIDsAreAccepted(t *testing.T) {
	for _, row := range samples.Table(t, "psids.tsv") {
		if _, err := firmware.ParsePSID(row[0]); err != nil {
			t.Error(err)
		}
	}
}

// hardwareIDs and formatOf spell what was found as the samples' indexes do.
func hardwareIDs(image *firmware.Image) string {
	var ids []string
	for _, h := range image.Hardware {
		ids = append(ids, fmt.Sprintf("0x%x/0x%02x", h.ID, h.Revision))
	}
	if ids == nil {
		return "none"
	}
	return strings.Join(ids, ",")
}

func formatOf(file firmware.File, image *firmware.Image) string {
	switch {
	case image.Striped:
		return fmt.Sprintf("%s(%s, striped)", file.Packing[0].Format, image.Format)
	case file.Packing != nil:
		return fmt.Sprintf("%s(%s)", file.Packing[0].Format, image.Format)
	case file.Boards != nil:
		return fmt.Sprintf("%s(%s)", file.Format, image.Format)
	}
	return string(image.Format)
}

func TestSamplesAgreeWithTheirIndex(t *testing.T) {
	for _, dir := range []string{"firmware", "firmware/synthetic"} {
		for _, row := range samples.Table(t, dir+"/index.tsv") {
			t.Run(row[0], func(t *testing.T) {
				name, psid := path.Join(dir, row[0]), row[2]
				boards := map[firmware.PSID][]string{}
				if strings.Contains(psid, "PSIDs") {
					for _, board := range samples.Table(t, name+".images.tsv") {
						boards[firmware.PSID(board[0])] = board
					}
				}
				asked := 0 // the first board is the quickest to reach in nearly every archive
				file := scanOne(t, readSample(t, name), func(firmware.PSID) bool { asked++; return asked == 1 || *thorough })
				images := imagesIn(file)
				if len(images) == 0 || len(boards) > 0 && (len(file.Boards) != len(boards) || *thorough && len(images) != len(boards)) {
					t.Fatalf("%d boards and %d images, want %d; %v", len(file.Boards), len(images), len(boards), file.Damage)
				}
				for _, image := range images {
					got := []string{formatOf(file, image), image.Version.String(), hardwareIDs(image)}
					if want := []string{row[1], row[3], row[4]}; fmt.Sprint(got) != fmt.Sprint(want) || !image.Intact() ||
						len(boards) == 0 && string(image.PSID) != psid {
						t.Errorf("%s: got %v, want %v; %v", image.PSID, got, want, image.Damage)
					}
				}
				if len(boards) > 0 {
					agreeWithRows(t, file, boards)
				}
				t.Logf("%d images", len(images))
			})
		}
	}
}

func agreeWithRows(t *testing.T, file firmware.File, rows map[firmware.PSID][]string) {
	t.Helper()
	for _, board := range file.Boards {
		row, image := rows[board.PSID], board.Image
		if row == nil {
			t.Fatalf("%s has no row", board.PSID)
		}
		if version, err := firmware.ParseVersion(row[2]); err == nil {
			row[2] = version.String() // without mstflint's padding
		}
		if file.Format == firmware.MFA && (board.Version.String() != row[2] || board.PartNumber != row[9]) {
			t.Fatalf("%+v is listed as %q", board, row)
		}
		if image == nil {
			continue
		}
		var year, month, day int
		if _, err := fmt.Sscanf(image.Date, "%d-%d-%d", &year, &month, &day); err != nil {
			t.Error(err)
		}
		got := []string{
			string(image.PSID), string(image.Format), image.Version.String(), fmt.Sprint(day, ".", month, ".", year), hardwareIDs(image),
			image.PartNumber, strings.TrimSpace(image.Description),
		}
		want := slices.Concat(row[:5], row[9:])
		if fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) || len(image.Unchecked) > 0 || image.Security.Attributes() != nil {
			t.Errorf("got %q, want %q; %v, %+v", got, want, image.Unchecked, image.Security)
		}
	}
}

func TestDamageToRealFilesIsCaught(t *testing.T) {
	tries := 6
	if *thorough {
		tries = 1000
	}
	// The regions are those that mstflint verify lists, and those where it passes damage.
	for name, regions := range map[string][]region{
		"fw-ConnectX3Pro-rel-2_42_5000-MCX312B-XCC_Ax-FlexBoot-3.4.752.bin.zip": {{0, 0x38}, {0x14, 0x18}, {0x38, 802908}},
		"fw-SPC-rel-13_1224_0142-HPE3230110035.bin.zip": { // it has no SHA-256
			{0, 0x1320}, {0x14, 0x18}, {0x2000, 0x2240}, {0x5c000, 0x1bd7d0}, {0x1ca000, 0x1cb610}, {0xfee000, 0xfee200},
		},
		"fw-SPC-rel-13_2000_2162-IBM0000000028.bin.zip": {{0, 0x28ff3c}, {0x14, 0x18}, {0x38000, 0x38140}, {0xff8000, 0xff8140}},
		"fw-SPC2-rel-29_2000_2162-MT_0000000199.bin.zip": {
			{0, 0x2ebd44}, {0x14, 0x18}, {0x100, 0x500}, {0x4000, 0x4010}, {0x1f60000, 0x1f601fc}, {0x1fff000, 0x1fff100},
		},
	} {
		t.Run(name, func(t *testing.T) {
			data := unzipped(t, readSample(t, "firmware/"+name))
			wantFlipsCaught(t, data, regions, tries)
			wantTruncationCaught(t, data, tries)
		})
	}
	for _, name := range []string{"fw-SPC2-rel-29_1961_0006-EVB.mfa", "mlxsw_spectrum3-30.2007.1168.mfa2"} {
		t.Run(name, func(t *testing.T) {
			data := readSample(t, "firmware/"+name)
			wantFlipsCaught(t, data, []region{{0, len(data)}}, tries)
			wantTruncationCaught(t, data, tries)
		})
	}
}
