package firmware

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"io"
)

// An MFA is a header, three sections and a CRC-32. The map has a record for each
// board, which points into the table of contents, which points into the data.

const (
	magicMFA      = "MFAR"
	mfaHeaderSize = 16
	mfaVersion    = 1

	mfaFirmware = 1 // a type of piece in the map, and a kind in the table
)

type mfaSection struct {
	span
	packed bool
}

func (s mfaSection) open(file *io.SectionReader) (io.Reader, error) {
	stored := io.NewSectionReader(file, s.offset, s.size)
	if s.packed {
		return openXZ(stored)
	}
	return stored, nil
}

func (s mfaSection) read(file *io.SectionReader) ([]byte, error) {
	var data []byte
	stream, err := s.open(file)
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(stream, maxIndexSize+1))
	}
	switch {
	case err != nil:
		return nil, streamDamage(s.offset, "the list of boards", err)
	case len(data) > maxIndexSize:
		return nil, overLimit("%d MiB for a list of boards", maxIndexSize>>20)
	}
	return data, nil
}

func (s *scanner) readMFA(file *io.SectionReader) ([]Board, error) {
	sections, err := mfaSections(flash{file: file})
	if err != nil {
		return nil, err
	}
	boardMap, err := sections[0].read(file)
	if err != nil {
		return nil, err
	}
	table, err := sections[1].read(file)
	if err != nil {
		return nil, err
	}
	var boards []placedBoard
	for records := (&cursor{rest: boardMap}); len(records.rest) > 0; {
		board := readMFABoard(records, table)
		switch {
		case records.overrun:
			return nil, damageAt(sections[0].offset, "a record in the list of boards points outside the list")
		case len(boards) == maxBoards:
			return nil, overLimit("%d boards", maxBoards)
		case len(board.pieces) > 0: // else it has only an expansion ROM
			boards = append(boards, board)
		}
	}
	data := sections[2]
	return s.unpackWanted(boards, imageStream{data.offset, func() (io.Reader, error) { return data.open(file) }, parseImage})
}

// mfaSections finds the three sections, and checks the CRC of the whole.
func mfaSections(f flash) (sections [3]mfaSection, err error) {
	const headerSize, packedFlag = 8, 1
	at := int64(mfaHeaderSize)
	for i := range sections {
		header, ok := f.read(span{at, headerSize})
		if ok {
			sections[i] = mfaSection{span{at + headerSize, int64(dword(header, 4))}, header[3]&packedFlag != 0}
			at = sections[i].end()
		}
		if !ok || at+crcSize > f.size() {
			return sections, damageAt(f.size(), "the archive is truncated: it has %d bytes, and section %d needs more", f.size(), i+1)
		}
	}
	hash := crc32.NewIEEE()
	f.stream(span{0, f.size() - crcSize}, func(chunk []byte, _ int64) { hash.Write(chunk) })
	if stored, _ := f.read(span{f.size() - crcSize, crcSize}); !bytes.Equal(stored, hash.Sum(nil)) {
		return sections, damageAt(f.size()-crcSize, "the archive has CRC 0x%x, but the computed CRC is 0x%08x", stored, hash.Sum32())
	}
	if version := headAt(f.file, int64(len(magicMFA))); len(version) >= 4 && dword(version, 0) != mfaVersion {
		return sections, tooNew(fmt.Sprintf("an MFA archive of version %d", dword(version, 0)))
	}
	return sections, nil
}

func readMFABoard(records *cursor, table []byte) (board placedBoard) {
	const psidSize, pieceSize, tableEntrySize = 32, 40, 24
	board.PSID = PSID(fixedString(records.take(psidSize)))
	counts := records.take(4)
	board.PartNumber, board.Description = readMFAMetadata(records.take(int(word(counts, 2))))
	lastGroup := -1
	for range counts[0] {
		piece := records.take(pieceSize)
		at, kind, group, hasSelector := int64(dword(piece, 0)), word(piece, 4), int(piece[7]), piece[8] != 0
		if kind != mfaFirmware || hasSelector || group == lastGroup {
			continue
		}
		if at+tableEntrySize > int64(len(table)) {
			records.overrun = true
			break
		}
		entry := table[at:]
		board.pieces = append(board.pieces, span{int64(word(entry, 20))<<32 | int64(dword(entry, 0)), int64(dword(entry, 4))})
		lastGroup = group
		if word(entry, 8) == mfaFirmware {
			board.Version = Version{word(entry, 12), word(entry, 14), word(entry, 16)}
		}
	}
	return board
}

// readMFAMetadata reads keys and values, of which the last may be truncated without a NUL.
func readMFAMetadata(metadata []byte) (partNumber, description string) {
	const keysAndValues, headerSize = 1, 4
	if len(metadata) < headerSize || metadata[0] != keysAndValues {
		return "", ""
	}
	for fields := bytes.Split(metadata[headerSize:], []byte{0}); len(fields) >= 2; fields = fields[2:] {
		switch string(fields[0]) {
		case "PN":
			partNumber = string(fields[1])
		case "DESCRIPTION":
			description = string(fields[1])
		}
	}
	return partNumber, description
}
