package firmware_test

import (
	"math/rand/v2"
	"testing"

	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/fixtures"
)

// testImages has a file of each format, and of each way of protecting one.
func testImages() map[string][]byte {
	return map[string][]byte{
		"FS1 short":     infiniHost.ShortFS1(),
		"FS1":           infiniHost.FailsafeFS1(0),
		"FS2":           recipe.Build(),
		"FS3":           connectX4.Build(),
		"FS3 unsealed":  withProtection(connectX4, fixtures.NoProtection).Build(),
		"FS3 signed":    withProtection(connectX4, fixtures.Signed).Build(),
		"FS4":           connectX6.Build(),
		"FS4 unsealed":  withProtection(connectX6, fixtures.NoProtection).Build(),
		"FS4 secure":    withProtection(connectX7, fixtures.Secure).Build(),
		"FS4 hashes":    connectX7.Build(),
		"FS4 encrypted": encrypted(connectX7).Build(),
		"FS5":           connectX8.Build(),
		"MFA":           fixtures.MFA(connectX6),
		"MFA2":          fixtures.MFA2(connectX6),
		"PLDM":          fixtures.PLDM(connectX6),
		"zip":           fixtures.Zip(named("fw.bin", recipe.Build())),
		"tgz":           fixtures.Gzip(fixtures.Tar(named("fw.bin", recipe.Build()))),
	}
}

type region struct{ from, to int }

// protected is taken from the layouts in fixtures, not from what the parser says that it checked.
func protected(name string, size int) []region {
	var (
		fs3Start   = region{0, 0x38 + 0x50}
		pointers   = []region{{0, 0x11}, {0x14, 0x98}, {0x500, 0x540}}
		boot       = region{0x1000, 0x1050}
		hashes     = region{0x2000, 0x2800}
		sections   = []region{{0x5000, 0x5060}, {0x6000, 0x6400}, {0x7000, 0x7110}}
		keys       = region{0x6400, 0x6d00}
		sealedPart = region{0, 0x7110}
		fs3Device  = []region{{0x3c000, 0x3c200}, {0x3e000, 0x3e140}}
		device     = []region{{0x3c000, 0x3c1fc}, {0x3e000, 0x3e140}, {0x3f000, 0x3f080}}
	)
	all := func(lists [][]region, more ...region) []region {
		for _, list := range lists {
			more = append(more, list...)
		}
		return more
	}
	type lists = [][]region
	return map[string][]region{
		"FS1 short":     {{0x1c, 0x20}, {0x24, size}},
		"FS1":           {{0x24, 0x48}, {0x1000, 0x1108}, {0x3024, size}},
		"FS2":           {{0, size}},
		"FS3":           all(lists{fs3Device}, sealedPart),
		"FS3 unsealed":  all(lists{fs3Device, sections}, fs3Start),
		"FS3 signed":    all(lists{fs3Device, sections}, fs3Start, keys),
		"FS4":           all(lists{device}, sealedPart),
		"FS4 unsealed":  all(lists{device, pointers, sections}, boot, region{0x100, 0x500}),
		"FS4 secure":    all(lists{device, pointers, sections}, boot, hashes, keys),
		"FS4 hashes":    all(lists{device}, sealedPart),
		"FS4 encrypted": all(lists{device, pointers}),
		"FS5":           all(lists{device, pointers, sections}, hashes, keys),
		"MFA":           {{0, size}},
		"MFA2":          {{0, size}},
		"PLDM":          {{0, size}},
		"zip":           {{size - 58, size - 54}}, // the CRC; a flip in packed data may unpack alike
		"tgz":           {{size - 8, size}},
	}[name]
}

// wantFlipsCaught flips a random bit in the first and last bytes of each region, and in others at random.
func wantFlipsCaught(t *testing.T, data []byte, regions []region, perRegion int) {
	t.Helper()
	if !passes(data) || len(regions) == 0 {
		t.Fatal("the untouched file fails, or nothing in it is protected")
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, r := range regions {
		for n := range min(perRegion, r.to-r.from) {
			at, bit := r.from+n, byte(1)<<random.IntN(8)
			if n == perRegion/2 {
				at = r.to - 1
			} else if n > perRegion/2 {
				at = r.from + random.IntN(r.to-r.from)
			}
			data[at] ^= bit
			if passes(data) {
				t.Errorf("a flip of %#02x in byte %#x passed", bit, at)
			}
			data[at] ^= bit
		}
	}
}

func wantTruncationCaught(t *testing.T, data []byte, cuts int) {
	t.Helper()
	random := rand.New(rand.NewPCG(3, 4))
	sizes := []int{0, 15, 64, len(data) / 2, len(data) - 4, len(data) - 1, len(data) &^ 0xfff}
	for range cuts {
		sizes = append(sizes, random.IntN(len(data))&^3, random.IntN(min(len(data), 0x8000))&^3)
	}
	for _, size := range sizes {
		if size < len(data) && passes(data[:size]) {
			t.Errorf("the first %d of %d bytes passed", size, len(data))
		}
	}
}

func TestAnyChangeToAProtectedByteIsCaught(t *testing.T) {
	for name, data := range testImages() {
		t.Run(name, func(t *testing.T) {
			wantFlipsCaught(t, data, protected(name, len(data)), 600)
			wantTruncationCaught(t, data, 100)
		})
	}
}

func TestEveryFlippedBitOfFS2IsCaught(t *testing.T) {
	data := recipe.Build()
	for bit := range 8 * len(data) {
		data[bit/8] ^= 1 << (bit % 8)
		if passes(data) {
			t.Errorf("a flip of bit %d in byte %#x passed", bit%8, bit/8)
		}
		data[bit/8] ^= 1 << (bit % 8)
	}
}

func TestAFlipCannotTurnTheDigestIntoASignature(t *testing.T) {
	const section = 0x6d00
	wantFlipsCaught(t, connectX6.Build(), []region{{section, section + 0x140}}, 2*0x140)
}

func TestATruncatedArchiveIsDamageAndNotAnotherKindOfFile(t *testing.T) {
	for name, data := range testImages() {
		file := scanOne(t, data[:len(data)*3/4&^3], func(firmware.PSID) bool { return false })
		if len(file.Damage) == 0 && (file.Image == nil || file.Image.Intact()) {
			t.Errorf("%s: %+v", name, file)
		}
	}
}
