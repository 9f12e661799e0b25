package e2e

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/fixtures"
	"github.com/ibdoctor/ibdoctor/fixtures/samples"
)

func saved(t *testing.T, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "image.bin")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func contentOf(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func unzippedSample(t *testing.T, name string) []byte {
	t.Helper()
	archive, err := zip.OpenReader(samples.Path(t, "firmware/"+name+".zip"))
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	data, err := fs.ReadFile(archive, name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// wantSameQuery compares the identity of an image, and returns what mstflint printed.
func wantSameQuery(t *testing.T, path string, flags ...string) result {
	t.Helper()
	ours := run(t, binary, "fw-info", path, "--json").want(0).document().Images[0]
	var major, minor, subminor, year, month, day int
	if _, err := fmt.Sscanf(ours.Version+" "+ours.Date, "%d.%d.%d %d-%d-%d", &major, &minor, &subminor, &year, &month, &day); err != nil {
		t.Fatal(err)
	}
	fields := []string{
		"Image type: " + ours.Format, "PSID: " + ours.PSID,
		fmt.Sprintf("FW Version: %d.%d.%04d FW Release Date: %d.%d.%d ", major, minor, subminor, day, month, year),
	}
	if ours.Format == "FS2" {
		fields = append(fields, fmt.Sprintf("Device ID: %d ", ours.DeviceID))
	} else {
		attributes := strings.TrimSuffix(strings.Join(ours.Security, ", "), ", encrypted")
		fields = append(fields, "Part Number: "+ours.PartNumber+" ", "Security Attributes: "+cmp.Or(attributes, "N/A")+" ")
	}
	if ours.NodeGUID != "" {
		fields = append(fields, strings.TrimPrefix(ours.NodeGUID, "0x"))
	}
	if ours.OriginalPSID != "" {
		fields = append(fields, "Orig PSID: "+ours.OriginalPSID)
	}
	return run(t, "mstflint", append(flags, "-i", path, "query", "full")...).want(0, fields...)
}

var verifiedSection = regexp.MustCompile(`/0x(\w+)-\w+ \(0x(\w+)\)/ \((.+)\) - OK`)

// agreeWithMstflint also wants every section that mstflint verifies to be verified here.
func agreeWithMstflint(t *testing.T, data []byte, flags ...string) {
	t.Helper()
	path := saved(t, data)
	wantSameQuery(t, path, flags...)
	image, err := firmware.Parse(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	ours := map[string]bool{}
	for _, s := range image.Sections {
		ours[fmt.Sprintf("%08x %06x %s", s.Offset, s.Size, s.Name)] = true
	}
	theirs := run(t, "mstflint", append(flags, "-i", path, "verify")...).want(0, "Image is bootable", "(BOOT2) - OK").output
	for _, g := range verifiedSection.FindAllStringSubmatch(theirs, -1) {
		if !ours[strings.Join(g[1:], " ")] && g[3] != "Full Image" {
			t.Errorf("only mstflint verifies %s", g[0])
		}
	}
	if strings.Contains(theirs, "wrong CRC") {
		t.Errorf("mstflint exits 0, but complains:\n%s", theirs)
	}
}

const (
	realFS3            = "fw-SPC-rel-13_2000_2162-IBM0000000028.bin"
	realFS3Unprotected = "fw-SPC-rel-13_1224_0142-HPE3230110035.bin"
	realFS4            = "fw-SPC2-rel-29_2000_2162-MT_0000000199.bin"
)

func TestMstflintAgreesOnTheRealImages(t *testing.T) {
	t.Parallel()
	needRig(t, "mstflint")
	for _, name := range []string{filepath.Base(realImage), realFS3, realFS3Unprotected, realFS4} {
		agreeWithMstflint(t, unzippedSample(t, name))
	}
}

func TestDamageThatMstflintPassesFailsHere(t *testing.T) {
	t.Parallel()
	needRig(t, "mstflint")
	const cutLastWord = -1
	for _, c := range []struct {
		image, psid string
		at          int
		passedBy    string
	}{
		{filepath.Base(realImage), "MT_1200111023", 0x14, "verify"},
		{realFS3, "IBM0000000028", cutLastWord, "query"},
		{realFS3, "IBM0000000028", 0x100000, "query"},
		{realFS3, "IBM0000000028", 0x14, "verify"},
		{realFS3Unprotected, "HPE3230110035", 0x14, "verify"},
		{realFS4, "MT_0000000199", 0x100000, "query"},
		{realFS4, "MT_0000000199", 0x14, "verify"},
		{realFS4, "MT_0000000199", 0x120, "verify"}, // the boot record
		{realFS4, "MT_0000000199", 0x4001, "query"}, // the ITOC's signature
	} {
		data := unzippedSample(t, c.image)
		if c.at == cutLastWord {
			data = data[:len(data)-4]
		} else {
			data[c.at] ^= 1
		}
		path := saved(t, data)
		run(t, "mstflint", "-i", path, c.passedBy).want(0)
		run(t, binary, "fw-check", path, "--psid", c.psid, "--json").wantAlarms(2, "image-damaged")
	}
}

var (
	connectX3 = fixtures.FS2{PSID: "SM_2121000001000", Version: [3]uint16{2, 42, 5000}, DeviceID: 0x1003, WholeCRC: true, CodeSize: 3 * fixtures.FS2Chunk}
	connectX4 = fixtures.ITOC{Generation: 3, PSID: "MT_2190110032", Version: [3]uint16{12, 28, 2006}, Hardware: 0x209, PartNumber: "MCX456A-ECA_Ax"}
	connectX6 = fixtures.ITOC{Generation: 4, PSID: "MT_0000000223", Version: [3]uint16{20, 39, 1002}, Hardware: 0x20f, PartNumber: "MCX653105A-HDA_Ax"}
	connectX7 = fixtures.ITOC{
		Generation: 4, PSID: "MT_0000000838", Version: [3]uint16{28, 39, 1002}, Hardware: 0x218, PartNumber: "MCX75310AAS-NEA_Ax", CacheLines: true,
	}
)

func TestMstflintAcceptsTheFixtures(t *testing.T) {
	t.Parallel()
	needRig(t, "mstflint")
	agreeWithMstflint(t, fixtures.FoundingImage.Build())
	agreeWithMstflint(t, connectX3.Build())
	agreeWithMstflint(t, connectX3.Dump(0), "--striped_image")
	for _, recipe := range []fixtures.ITOC{connectX4, connectX6, connectX7} {
		for _, recipe.Protection = range []fixtures.Protection{fixtures.Digest, fixtures.NoProtection, fixtures.Signed, fixtures.Secure, fixtures.DevelopmentKey} {
			agreeWithMstflint(t, recipe.Build())
		}
		recipe.Debug, recipe.NodeGUID, recipe.OriginalPSID = true, 0xb8599f0300d4e0a2, "DEL0000000013"
		agreeWithMstflint(t, recipe.Build())
	}
	wantSameQuery(t, saved(t, connectX4.Dump(1)))

	encrypted := connectX7
	encrypted.Protection, encrypted.Encrypted, encrypted.SecurityVersion = fixtures.Secure, true, 3
	wantSameQuery(t, saved(t, encrypted.Build())).want(0, "Security Ver: 3")

	damaged := saved(t, bytes.Replace(connectX3.Build(), []byte("code"), []byte("coda"), 1))
	crcs := regexp.MustCompile(`exp:0x(\w+), act:0x(\w+)`).FindStringSubmatch(run(t, "mstflint", "-i", damaged, "verify").want(1).output)
	run(t, binary, "fw-check", damaged, "--psid", connectX3.PSID).want(2, fmt.Sprintf("has CRC 0x%04s, but the computed CRC is 0x%04s", crcs[2], crcs[1]))
}

// Without a key, mstflint sign writes the SHA-256 that mstflint verify never reads.
func TestMstflintWritesTheSameDigest(t *testing.T) {
	t.Parallel()
	needRig(t, "mstflint")
	for _, recipe := range []fixtures.ITOC{connectX4, connectX6, connectX7} {
		ours := recipe.Build()
		const digestAt = 0x6d20
		wrong := bytes.Clone(ours)
		wrong[digestAt] ^= 1
		path := saved(t, wrong)
		run(t, binary, "fw-info", path).want(2, "SHA-256")
		run(t, "mstflint", "-i", path, "sign").want(0)
		if !bytes.Equal(contentOf(t, path)[digestAt:][:32], ours[digestAt:][:32]) {
			t.Errorf("%s: mstflint has another digest", recipe.PSID)
		}
		// The first time, it has also filled in the fixture's empty table of hashes, which the digest covers.
		run(t, "mstflint", "-i", path, "sign").want(0)
		run(t, binary, "fw-info", path).want(0, "intact")
	}
}

func TestAQueryOfTheImageDoesNotMatchIt(t *testing.T) {
	t.Parallel()
	needRig(t, "mstflint")
	for _, data := range [][]byte{connectX3.Build(), connectX4.Build(), connectX6.Build()} {
		path := saved(t, data)
		query := saved(t, []byte(run(t, "mstflint", "-i", path, "query").want(0).output))
		run(t, binary, "fw-check", path, "--from", query).want(3, "query of an image file")
	}
}

// Both exit 1 for a dump that mstflint cannot verify, which it does before a burn.
func TestADumpPassesOnlyIfMstflintReadsIt(t *testing.T) {
	t.Parallel()
	needRig(t, "mstflint")
	small := connectX3
	small.CodeSize = 0
	for name, c := range map[string]struct {
		psid string
		dump func(slot int) []byte
	}{
		"FS2":               {connectX3.PSID, connectX3.Dump},
		"FS2, of one chunk": {small.PSID, small.Dump},
		"FS4":               {connectX6.PSID, connectX6.Dump},
	} {
		for slot := range 2 {
			path := saved(t, c.dump(slot))
			ours, theirs := run(t, binary, "fw-check", path, "--psid", c.psid), run(t, "mstflint", "-i", path, "verify")
			if ours.code != theirs.code {
				t.Errorf("%s in slot %d: exit code %d, and mstflint's is %d", name, slot, ours.code, theirs.code)
			}
		}
	}
}

// The steps' commands run in a shell, on what the real zip, tar, gzip and xz have packed.
func TestTheStepsUnpackTheImage(t *testing.T) {
	needRig(t, "mstflint")
	const name = "-fw [1]*$x.bin"
	image := connectX6.Build()
	for file, pack := range map[string]string{
		"a.zip":    `zip -q a.zip -- "$0"`,
		"b:c.tgz":  `tar -czf ./b:c.tgz -- "$0"`,
		"d.bin.xz": `xz < "$0" > d.bin.xz`,
		"e.tar.xz": `zip -q in.zip -- "$0"; tar -cJf e.tar.xz in.zip`,
	} {
		t.Chdir(t.TempDir())
		if err := os.WriteFile(name, image, 0o600); err != nil {
			t.Fatal(err)
		}
		run(t, "sh", "-ec", pack, name).want(0)
		run(t, "mstflint", "-i", file, "query").want(1)
		checked := run(t, binary, "fw-check", file, "--psid", connectX6.PSID, "--json")
		checked.wantAlarms(1, "image-not-burnable")
		var report struct{ Findings []struct{ Fix []string } }
		if err := json.Unmarshal([]byte(checked.output), &report); err != nil {
			t.Fatal(err)
		}
		for _, step := range report.Findings[0].Fix {
			run(t, "sh", "-c", `ibdoctor() { "$0" "$@"; }; `+step, binary).want(0)
		}
		if !bytes.Equal(contentOf(t, "MT_0000000223-20.39.1002.bin"), image) {
			t.Errorf("%s: the steps gave another file", file)
		}
	}
}
