package firmware_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/fixtures"
)

type member = fixtures.Member

func named(name string, data []byte) member { return member{Name: name, Data: data} }

var otherBoard = with(connectX6, func(i *fixtures.ITOC) { i.PSID, i.Version = "LNV0000000016", [3]uint16{20, 2010, 7} })

func TestArchivesListEveryBoardAndUnpackOnlyThoseWanted(t *testing.T) {
	for format, build := range map[firmware.Format]func(...fixtures.ITOC) []byte{
		firmware.MFA: fixtures.MFA, firmware.MFA2: fixtures.MFA2, firmware.PLDM: fixtures.PLDM,
	} {
		file := scanOne(t, build(connectX6, otherBoard, connectX4, encrypted(connectX7)), func(p firmware.PSID) bool { return p != "MT_0000000223" })
		if file.Format != format || len(file.Boards) != 4 || file.Boards[0].Image != nil || file.Boards[0].Version.String() != "20.39.1002" {
			t.Fatalf("%s: %+v", format, file)
		}
		for _, board := range file.Boards[1:] {
			if board.Image == nil || !board.Image.Intact() || board.Image.PSID != board.PSID {
				t.Errorf("%s: %s has %+v", format, board.PSID, board.Image)
			}
		}
		if got := file.Boards[1].Image.Version.String(); got != "20.2010.7" {
			t.Errorf("%s: version %s", format, got)
		}
		if format == firmware.MFA && (file.Boards[0].PartNumber != connectX6.PartNumber || file.Boards[0].Description != connectX6.Description) {
			t.Errorf("got %+v", file.Boards[0])
		}
	}
}

func TestPackedFilesAreUnpacked(t *testing.T) {
	readme := named("README", []byte("Burn it.\n"))
	download := fixtures.Gzip(fixtures.Tar(
		readme, named("fw/a.bin", recipe.Build()), named("fw/._a.bin", recipe.Build()),
		named("b.zip", fixtures.Zip(readme, named("b.bin", connectX6.Build()))),
		named("c.mfa2.xz", fixtures.XZ(fixtures.MFA2(connectX4)))))
	files, err := scan(download, every)
	var got [][]firmware.Layer
	for _, file := range files {
		got = append(got, file.Packing)
	}
	gzip := firmware.Layer{Format: firmware.Gzip}
	want := [][]firmware.Layer{
		{gzip, {firmware.Tar, "fw/a.bin"}},
		{gzip, {firmware.Tar, "b.zip"}, {firmware.Zip, "b.bin"}},
		{gzip, {firmware.Tar, "c.mfa2.xz"}, {Format: firmware.XZ}},
	}
	if diff := cmp.Diff(want, got); diff != "" || err != nil || !passes(download) {
		t.Error(err, diff)
	}
}

func wantRefusal(t *testing.T, data []byte, phrase string) {
	t.Helper()
	files, err := scan(data, every)
	if other, ok := errors.AsType[*firmware.UnreadableError](err); !ok || !strings.Contains(other.What, phrase) || other.Remedy == "" {
		t.Errorf("%.20q: got %+v, %v; want %q", data, files, err, phrase)
	}
}

func TestOtherFilesAreIdentified(t *testing.T) {
	fs6, noMagic := connectX8.Build(), connectX6.Reduced()
	fs6[0x10] = 3
	copy(noMagic, strings.Repeat("\xff", 16))
	for want, content := range map[string]string{
		"empty":                      "",
		"a web page":                 "\n<!DOCTYPE html>",
		"web page":                   "\xff\xfe<\x00H\x00T\x00M\x00L\x00>\x00",
		"error message":              `<?xml version="1.0"?><Error><Code>AccessDenied</Code></Error>`,
		"LFS":                        "version https://git-lfs.github.com/spec/v1\n",
		"for a cable":                "MTCF\x00\x01",
		"source":                     ";; Generated\n[PS_INFO]\nName = MCX354A\n",
		"source (.mlx":               string(fixtures.Gzip(fixtures.Tar(named("fw-25408-rel.mlx", []byte("<x>")), named("README", []byte("x"))))),
		"whose content is a web":     string(fixtures.Zip(named("fw.bin", []byte("<html>")))),
		"zip file with no firmware":  string(fixtures.Zip()),
		"two files called fw.bin":    string(fixtures.Tar(named("fw.bin", recipe.Build()), named("./fw.bin", []byte("<html>")))),
		"no adapter firmware":        string(fixtures.PLDM()),
		"after FS5":                  string(fs6),
		"without its magic":          string(noMagic),
		"erased flash":               strings.Repeat("\xff", 1<<18),
		"incomplete download":        strings.Repeat("\x00", 1<<18),
		"not a known firmware image": strings.Repeat("\x01\x02\x03", 1<<10),
	} {
		wantRefusal(t, []byte(content), want)
	}
}

func TestBombsAreRefusedAtALimit(t *testing.T) {
	claims := func(sizes ...uint64) []byte {
		var file bytes.Buffer
		archive := zip.NewWriter(&file)
		for _, size := range sizes {
			if _, err := archive.CreateRaw(&zip.FileHeader{Name: "fw.bin", Method: zip.Deflate, UncompressedSize64: size}); err != nil {
				t.Fatal(err)
			}
		}
		archive.Close()
		return file.Bytes()
	}
	wantRefusal(t, claims(20<<30), "256 MiB")
	wantRefusal(t, claims(slices.Repeat([]uint64{200 << 20}, 11)...), "2 GiB")
	wantRefusal(t, claims(make([]uint64, 10_001)...), "10000 packed files")
	wantRefusal(t, claims(make([]uint64, 100_000)...), "10000 packed files")

	var header bytes.Buffer
	if err := tar.NewWriter(&header).WriteHeader(&tar.Header{Name: "fw.bin", Size: 20 << 30}); err != nil {
		t.Fatal(err)
	}
	wantRefusal(t, fixtures.Gzip(header.Bytes()), "256 MiB")

	// Streams of gzip can be joined, so one megabyte makes a bomb of any size.
	wantRefusal(t, bytes.Repeat(fixtures.Gzip(make([]byte, 1<<20)), 300), "256 MiB")
	wantRefusal(t, bytes.Repeat(fixtures.Gzip(bytes.Repeat([]byte{1, 2}, 1<<19)), 100), "64 MiB of unpacked content")
	wantRefusal(t, fixtures.Gzip(fixtures.Gzip(fixtures.Gzip(fixtures.Gzip(fixtures.Gzip(recipe.Build()))))), "4 layers")

	mfa := func(offsetHigh, size uint32) []byte {
		board := slices.Concat([]byte("MT_0000000223"), make([]byte, 19), []byte{1, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0}, make([]byte, 32))
		entry, _ := binary.Append(nil, binary.BigEndian, []uint32{0, size, 0, 0, 0, offsetHigh << 16})
		return fixtures.MFAOf(board, entry, nil)
	}
	wantRefusal(t, mfa(0, 1<<30), "256 MiB")
	wantRefusal(t, mfa(100, 1<<20), "16 GiB")
}

func TestScanWithoutAChoiceUnpacksEveryBoard(t *testing.T) {
	boards := scanOne(t, fixtures.MFA2(connectX6, connectX7), nil).Boards
	if len(boards) != 2 || boards[0].Image == nil || boards[1].Image == nil {
		t.Errorf("got %+v", boards)
	}
}
