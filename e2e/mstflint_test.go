package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/fixtures"
	"github.com/ibdoctor/ibdoctor/internal/samples"
)

func saved(t *testing.T, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "image.bin")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// agreeWithMstflint compares the identity and every section of a good image.
func agreeWithMstflint(t *testing.T, path string, flags ...string) {
	t.Helper()
	mstflint := func(command string) result {
		return run(t, "mstflint", append(flags, "-i", path, command)...)
	}
	psid := regexp.MustCompile(`PSID: +(\S+)`).FindStringSubmatch(mstflint("query").want(0).output)[1]
	ours := run(t, binary, "fw-check", path, "--psid", psid, "--json").want(0).document().Images[0]
	var major, minor, subminor, year, month, day int
	if _, err := fmt.Sscanf(ours.Version+" "+ours.Date, "%d.%d.%d %d-%d-%d", &major, &minor, &subminor, &year, &month, &day); err != nil {
		t.Fatal(err)
	}
	mstflint("query").want(0, "Image type: "+ours.Format, "PSID: "+ours.PSID, fmt.Sprintf("Device ID: %d ", ours.DeviceID),
		fmt.Sprintf("FW Version: %d.%d.%04d FW Release Date: %d.%d.%d ", major, minor, subminor, day, month, year))

	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	image, err := firmware.Parse(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	var table strings.Builder
	for _, s := range image.Sections {
		fmt.Fprintf(&table, "/0x%08x-0x%08x (0x%06x)/ (%s) - OK ", s.Offset, s.Offset+s.Size-1, s.Size, s.Name)
	}
	verified := mstflint("verify").want(0, table.String(), "Image is bootable")
	if strings.Contains(verified.output, "wrong CRC") {
		t.Errorf("mstflint exits 0, but complains:\n%s", verified.output)
	}
}

func TestMstflintReadsTheRealImageAlike(t *testing.T) {
	needRig(t, "mstflint")
	agreeWithMstflint(t, samples.Path(t, realImage))
}

func TestMstflintAcceptsTheFixtures(t *testing.T) {
	needRig(t, "mstflint")
	large := fixtures.FS2{PSID: "SM_2121000001000", Version: [3]uint16{2, 42, 5000}, DeviceID: 0x1003, WholeCRC: true, CodeSize: 3 * fixtures.FS2Chunk}
	agreeWithMstflint(t, saved(t, fixtures.FoundingImage.Build()))
	agreeWithMstflint(t, saved(t, large.Build()))
	agreeWithMstflint(t, saved(t, large.Dump(0)), "--striped_image")

	damaged := saved(t, bytes.Replace(large.Build(), []byte("code"), []byte("coda"), 1))
	crcs := regexp.MustCompile(`exp:0x(\w+), act:0x(\w+)`).FindStringSubmatch(run(t, "mstflint", "-i", damaged, "verify").want(1).output)
	run(t, binary, "fw-check", damaged, "--psid", large.PSID).want(2, fmt.Sprintf("has CRC 0x%04s, but its content gives 0x%04s", crcs[2], crcs[1]))
}
