package firmware_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/fixtures"
)

func TestIdentity(t *testing.T) {
	got := mustParse(t, recipe.Build())
	got.Sections = nil
	want := &firmware.Image{
		Format: firmware.FS2, PSID: "SM_2121000001000", Version: firmware.Version{Major: 2, Minor: 42, Subminor: 5000},
		Date: "2008-12-01", DeviceID: 0x1003, PartNumber: recipe.PartNumber, Description: recipe.Description,
		Hardware: []firmware.Hardware{{ID: 0x1f5}, {ID: 0x1f5, Revision: 1}}, Revision: 0xa0,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestBlankGUIDsAreNotDamage(t *testing.T) {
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
		if image := mustParse(t, dump); !image.Intact() || !image.Striped || image.PartNumber != recipe.PartNumber {
			t.Errorf("slot %d: %+v", slot, image)
		}
		dump[(2+slot)*fixtures.FS2Chunk] ^= 1
		if mustParse(t, dump).Intact() {
			t.Errorf("slot %d: damage in the second chunk passed", slot)
		}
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
	if !strings.Contains(damage[len(damage)-1].Problem, "loop") {
		t.Errorf("got %v", damage)
	}
}

func TestFS1(t *testing.T) {
	for name, data := range map[string][]byte{
		"short": infiniHost.ShortFS1(), "primary": infiniHost.FailsafeFS1(0), "secondary": infiniHost.FailsafeFS1(1),
	} {
		image := mustParse(t, data)
		if !image.Intact() || image.Format != firmware.FS1 || image.PSID != "MT_0150000001" || image.Chips()[0] != "InfiniHost III Ex" {
			t.Errorf("%s: %+v", name, image)
		}
	}
}

func TestIdentityFromFS3On(t *testing.T) {
	for generation, format := range map[int]firmware.Format{3: firmware.FS3, 4: firmware.FS4, 5: firmware.FS5} {
		card := with(connectX6, func(i *fixtures.ITOC) {
			i.Generation, i.NodeGUID, i.OriginalPSID = generation, 0xb8599f0300d4e0a2, "DEL0000000013"
		})
		want := &firmware.Image{
			Format: format, PSID: "MT_0000000223", Version: firmware.Version{Major: 20, Minor: 39, Subminor: 1002}, Date: "2024-01-31",
			Hardware: []firmware.Hardware{{ID: 0x20f}}, PartNumber: "MCX653105A-HDA_Ax", Description: "single-port HDR",
			NodeGUID: 0xb8599f0300d4e0a2, OriginalPSID: "DEL0000000013",
		}
		for slot := range 2 {
			got := mustParse(t, card.Dump(slot))
			got.Sections, want.Start = nil, int64(slot*fixtures.ITOCSlotSize)
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("%s in slot %d: %s", format, slot, diff)
			}
		}
	}
}

func TestSecurityAndWhatStaysUnchecked(t *testing.T) {
	debug := func(i *fixtures.ITOC) { i.Debug = true }
	for _, c := range []struct {
		image      fixtures.ITOC
		attributes string
		unchecked  []firmware.Unchecked
	}{
		{connectX4, "", nil},
		{connectX7, "", nil},
		{withProtection(connectX4, fixtures.NoProtection), "", nil},
		{withProtection(connectX6, fixtures.NoProtection), "", nil},
		{with(connectX6, debug), "debug", nil},
		{withProtection(connectX4, fixtures.Signed), "signed-fw", []firmware.Unchecked{firmware.Signature}},
		{withProtection(connectX6, fixtures.DevelopmentKey), "secure-fw dev", []firmware.Unchecked{firmware.Signature}},
		{encrypted(connectX7), "secure-fw encrypted", []firmware.Unchecked{firmware.EncryptedBody, firmware.Signature}},
		{with(connectX8, debug), "secure-fw debug", []firmware.Unchecked{firmware.Signature}},
		{encrypted(connectX8), "secure-fw encrypted", []firmware.Unchecked{firmware.EncryptedBody, firmware.Signature}},
		{withProtection(connectX8, fixtures.NoProtection), "", []firmware.Unchecked{firmware.Unprotected}},
	} {
		image := mustParse(t, c.image.Build())
		if got := strings.Join(image.Security.Attributes(), " "); got != c.attributes || !image.Intact() ||
			string(image.PSID) != c.image.PSID || !slices.Equal(image.Unchecked, c.unchecked) {
			t.Errorf("%+v: got %q, %v, %v", c.image, got, image.Unchecked, image.Damage)
		}
	}
}

func TestLayoutsThatAreNotDamage(t *testing.T) {
	updateSignature := append([]byte("NVDA"), make([]byte, 0x2000-4)...)
	for name, data := range map[string][]byte{
		"gzip, padded":           append(fixtures.Gzip(recipe.Build()), make([]byte, 512)...),
		"FS2, padded":            append(recipe.Build(), 0xff, 0xff, 0xff, 0xff),
		"FS3, padded":            append(connectX4.Build(), 0xff, 0xff, 0xff, 0xff),
		"FS4, reduced":           connectX6.Reduced(),
		"FS4, encrypted so":      encrypted(connectX7).Reduced(),
		"FS5, signed for update": append(connectX8.Build(), updateSignature...),
		"FS5, reduced so":        append(connectX8.Reduced(), updateSignature...),
	} {
		if !passes(data) {
			t.Errorf("%s: %+v", name, scanOne(t, data, every))
		}
	}
}

func TestDamageThatNoSingleBitCauses(t *testing.T) {
	const table = 0x5000
	overwritten := func(data []byte, at int, with string) []byte {
		copy(data[at:], with)
		return data
	}
	for want, data := range map[string][]byte{
		"is blank, not encrypted":              overwritten(encrypted(connectX7).Build(), table, strings.Repeat("\x00", 0x200)),
		"boot record section has CRC":          overwritten(with(withProtection(connectX6, fixtures.Signed), func(i *fixtures.ITOC) { i.Hardware = 0x24e }).Build(), 0x110, "\x00"),
		"not a multiple of 4":                  append(recipe.Build(), '\n'),
		"(DTOC) is not at the expected offset": append(connectX6.Build(), make([]byte, 0x1000)...),
		"entry 3 of the ITOC is erased":        overwritten(connectX6.Build(), table+3*32, strings.Repeat("\xff", 32)),
		"not marked as encrypted":              overwritten(connectX7.Build(), table, strings.Repeat("\x00", 0x1000)),
		"no table of contents":                 overwritten(connectX4.Build(), table, "\x00\x00\x00\x00"),
		"second image":                         overwritten(connectX6.Dump(1), 0, string(connectX6.Reduced())),
		"lacks a valid MFG_INFO":               connectX4.Reduced(),
		"lacks a valid DEV_INFO":               bytes.Replace(connectX6.Build(), []byte("mDevInfo"), []byte("mDevInf0"), 1),
		"the end of the firmware is beyond":    encrypted(connectX7).Reduced()[:0x7000],
		"where no HCA looks for one":           append(bytes.Repeat([]byte{0xff}, 2*fixtures.ITOCSlotSize), connectX6.Reduced()...),
		"the magic pattern is damaged":         connectX6.Build()[:13],
		"neither pointer sector leads to ":     overwritten(infiniHost.FailsafeFS1(0), 0x1008, "\x00\x00\x00\x00"),
	} {
		if damage := mustParse(t, data).Damage; len(damage) != 1 || !strings.Contains(damage[0].Problem, want) {
			t.Errorf("got %v, want %q", damage, want)
		}
	}
}

func TestALostDigestIsNoticed(t *testing.T) {
	const signature, thirdEntry = 0x6d00, 0x5060
	for name, change := range map[string]func([]byte){
		"overwritten":      func(data []byte) { copy(data[signature:], bytes.Repeat([]byte("junk"), 0x50)) },
		"zeroed":           func(data []byte) { clear(data[signature:][:0x140]) },
		"no longer listed": func(data []byte) { copy(data[thirdEntry:], bytes.Repeat([]byte{0xff}, 0x100)) },
	} {
		data := connectX6.Build()
		change(data)
		if image := mustParse(t, data); !slices.Equal(image.Unchecked, []firmware.Unchecked{firmware.Unprotected}) {
			t.Errorf("%s: %v, %v", name, image.Unchecked, image.Damage)
		}
	}
}

type failingDisk struct{ data []byte }

func (d failingDisk) ReadAt(p []byte, offset int64) (int, error) {
	if offset+int64(len(p)) > int64(len(d.data))-8 {
		return 0, syscall.EIO
	}
	return bytes.NewReader(d.data).ReadAt(p, offset)
}

func TestReadErrorIsNotCalledDamage(t *testing.T) {
	if data := recipe.Build(); !errors.Is(second(firmware.Parse(failingDisk{data}, int64(len(data)))), syscall.EIO) {
		t.Error("Parse hid the error")
	}
	for name, data := range testImages() {
		if files, err := firmware.Scan(failingDisk{data[:len(data)/8*7]}, int64(len(data)), every); !errors.Is(err, syscall.EIO) {
			t.Errorf("%s: got %+v, %v", name, files, err)
		}
	}
}

func second[T any](_ T, err error) error { return err }
