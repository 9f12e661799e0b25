package firmware_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"strings"
	"testing"

	"github.com/ulikunitz/xz"

	"github.com/ibdoctor/ibdoctor/fixtures"
)

// A fuzzer cannot get past a checksum, so the targets for tables and archives recompute theirs.

func wantSane(t *testing.T, data []byte) {
	t.Helper()
	files, err := scan(data, every)
	if (err == nil) == (len(files) == 0) {
		t.Fatalf("%d files, and %v", len(files), err)
	}
	for _, file := range files {
		if file.Image == nil && len(file.Boards)+len(file.Damage) == 0 && file.Err == nil {
			t.Errorf("%+v says nothing", file)
		}
		if file.Image != nil && file.Packing == nil {
			for _, s := range file.Image.Sections {
				if s.Offset+s.Size > int64(len(data)) {
					t.Errorf("%+v lies outside %d bytes", s, len(data))
				}
			}
		}
	}
}

func fuzzImages(f *testing.F, fixChecksums func([]byte), prefixes ...string) {
	f.Helper()
	for name, data := range testImages() {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			f.Add(data)
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		data = bytes.Clone(data)
		fixChecksums(data)
		wantSane(t, data)
	})
}

func FuzzChain(f *testing.F) { fuzzImages(f, func([]byte) {}, "FS1", "FS2") }

func FuzzPacking(f *testing.F) { fuzzImages(f, func([]byte) {}, "zip", "tgz") }

// FuzzTables patches the header and both tables, since a whole image is too large to mutate well.
func FuzzTables(f *testing.F) {
	images := [][]byte{connectX4.Build(), connectX7.Build(), encrypted(connectX7).Build(), connectX8.Build()}
	places := []int{0, 0x500, 0x2000, 0x5000, 0x6000, 0x6100, 0x6d00, 0x3f000}
	for n := range len(images) * len(places) {
		f.Add(uint8(n), uint32(0), images[n%len(images)][places[n/len(images)]:][:0xc0])
	}
	f.Fuzz(func(t *testing.T, choice uint8, cut uint32, patch []byte) {
		data := bytes.Clone(images[int(choice)%len(images)])
		copy(data[places[int(choice)/len(images)%len(places)]:], patch)
		fixtures.FixTableCRCs(data)
		wantSane(t, data[:len(data)-int(cut)%len(data)])
	})
}

func FuzzMFA(f *testing.F) {
	var sections [3][]byte
	rest := fixtures.MFA(connectX6, otherBoard)[16:]
	for i := range sections {
		end := 8 + binary.BigEndian.Uint32(rest[4:])
		var payload bytes.Buffer
		stream, err := xz.NewReader(bytes.NewReader(rest[8:end]))
		if err != nil || second(payload.ReadFrom(stream)) != nil {
			f.Fatal("cannot take the seed apart", err)
		}
		sections[i], rest = payload.Bytes(), rest[end:]
	}
	f.Add(sections[0], sections[1])
	f.Fuzz(func(t *testing.T, boards, table []byte) {
		archive := []byte("MFAR\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00\x00")
		for _, payload := range [][]byte{boards, table, sections[2]} {
			archive = append(binary.BigEndian.AppendUint64(archive, uint64(len(payload))), payload...)
		}
		wantSane(t, binary.BigEndian.AppendUint32(archive, crc32.ChecksumIEEE(archive)))
	})
}

func FuzzMFA2(f *testing.F) {
	fuzzImages(f, func(data []byte) {
		const blockOffset, first, second, end = 0x20, 0x4c, 0x70, 0x90
		if len(data) >= end {
			clear(data[first : first+sha256.Size])
			clear(data[second:end])
			whole, list := sha256.Sum256(data), sha256.Sum256(data[:min(len(data), int(binary.BigEndian.Uint32(data[blockOffset:])))])
			copy(data[first:], whole[:])
			copy(data[second:], list[:])
		}
	}, "MFA2")
}

func FuzzPLDM(f *testing.F) {
	const sizeAt = 17
	seed := fixtures.PLDM(connectX6, otherBoard)
	f.Add(seed[:binary.LittleEndian.Uint16(seed[sizeAt:])])
	f.Fuzz(func(t *testing.T, header []byte) {
		data := bytes.Clone(seed)
		copy(data, header)
		if size := int(binary.LittleEndian.Uint16(data[sizeAt:])); size >= 4 && size <= len(data) {
			binary.LittleEndian.PutUint32(data[size-4:], crc32.ChecksumIEEE(data[:size-4]))
		}
		wantSane(t, data)
	})
}
