package firmware

import (
	"bytes"
	"crypto/sha256"
	"io"
)

// An MFA2 is a list of typed values, which describe the package, its devices and
// its components, and then the components as one block.

const (
	magicMFA2      = "MLNX.MFA2.XZ.00!"
	magicComponent = "#BIN.COMPONENT!#"
)

// The types of values.
const (
	mfa2Package   = 0x02
	mfa2Component = 0x04
	mfa2Version   = 0x21
	mfa2Pointer   = 0x22
	mfa2Digest    = 0x27
	mfa2PSID      = 0x2a
)

type mfa2Index struct {
	block      span
	packed     bool
	digests    []span
	components []placedBoard
	pointers   []mfa2Device
}

type mfa2Device struct {
	psid      PSID
	component int
}

func (s *scanner) readMFA2(file *io.SectionReader) ([]Board, error) {
	f := flash{file: file}
	index, err := readMFA2Index(f)
	if err == nil {
		err = index.verify(f)
	}
	if err != nil {
		return nil, err
	}
	var boards []placedBoard
	for _, device := range index.pointers {
		if device.component >= len(index.components) {
			return nil, damageAt(0, "the board %s points to a missing component", device.psid)
		}
		board := index.components[device.component]
		board.PSID = device.psid
		boards = append(boards, board)
	}
	open := func() (io.Reader, error) { return mfaSection{index.block, index.packed}.open(file) }
	return s.unpackWanted(boards, imageStream{index.block.offset, open, parseMFA2Component})
}

func parseMFA2Component(file *io.SectionReader) (*Image, error) {
	if !hasMagic(headAt(file, 0), 0, magicComponent) {
		return nil, damageAt(0, "a component is not at the offset in the archive's index")
	}
	return parseComponent(io.NewSectionReader(file, magicSize, file.Size()-magicSize))
}

func readMFA2Index(f flash) (index mfa2Index, err error) {
	// The package's value comes first, and says where the list ends.
	const packageAt, packageSize = magicSize + 8, 4 + 21
	first, ok := f.read(span{packageAt, packageSize})
	if !ok {
		return index, damageAt(f.size(), "the archive is truncated in its first bytes")
	}
	value := first[4:]
	index.block, index.packed = span{int64(dword(value, 4)), int64(dword(value, 8))}, value[20] != 0
	switch {
	case first[1] != mfa2Package || index.block.offset < packageAt:
		return index, damageAt(packageAt, "the archive does not start with a package descriptor")
	case !f.has(index.block):
		return index, damageAt(f.size(), "the archive is truncated: it has %d bytes, and needs %d", f.size(), index.block.end())
	case index.block.offset > maxIndexSize:
		return index, overLimit("%d MiB for a list of boards", maxIndexSize>>20)
	}
	list, _ := f.read(span{magicSize, index.block.offset - magicSize})
	var psid PSID
	for values := (&cursor{rest: list}); len(values.rest) > 0; {
		header := values.take(4)
		at, size := index.block.offset-int64(len(values.rest)), int(word(header, 2))
		value := values.take((size + 3) &^ 3)[:size]
		switch kind := header[1]; {
		case values.overrun:
			return index, damageAt(at, "a value in the list of boards runs past its end")
		case max(len(index.pointers), len(index.components), len(index.digests)) > maxBoards:
			return index, overLimit("%d boards", maxBoards)
		case kind == mfa2Digest && size == sha256.Size:
			index.digests = append(index.digests, span{at, sha256.Size})
		case kind == mfa2PSID:
			psid = PSID(fixedString(value[:min(size, maxPSIDLen)]))
		case kind == mfa2Pointer && size >= 4:
			index.pointers = append(index.pointers, mfa2Device{psid, int(word(value, 2))})
		case kind == mfa2Component && size >= 16:
			piece := span{int64(min(bigEndian.Uint64(value[4:]), 2*maxStreamed)), magicSize + int64(dword(value, 12))}
			index.components = append(index.components, placedBoard{pieces: []span{piece}})
		case kind == mfa2Version && size >= 4 && len(index.components) > 0:
			index.components[len(index.components)-1].Version = Version{uint16(value[0]), uint16(value[1]), word(value, 2)}
		}
	}
	return index, nil
}

// verify checks both digests: the first is of the whole file and the second of
// the list, each with both of them zeroed.
func (index mfa2Index) verify(f flash) error {
	if len(index.digests) != 2 {
		return damageAt(0, "the archive has %d SHA-256 digests instead of 2", len(index.digests))
	}
	hash := sha256.New()
	write := func(chunk []byte, offset int64) {
		for _, digest := range index.digests {
			digest.fill(chunk, offset, 0)
		}
		hash.Write(chunk)
	}
	f.stream(span{0, index.block.offset}, write)
	ofList := hash.Sum(nil)
	f.stream(span{index.block.offset, f.size() - index.block.offset}, write)
	for i, computed := range [][]byte{hash.Sum(nil), ofList} {
		if stored, _ := f.read(index.digests[i]); !bytes.Equal(stored, computed) {
			return damageAt(index.digests[i].offset, "the archive does not match its SHA-256")
		}
	}
	return nil
}
