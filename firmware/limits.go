package firmware

import (
	"fmt"
	"io"
)

// The limits of one [Scan]. The largest real images have 64 MiB, most of it filler.
const (
	maxFileSize     = 256 << 20 // any one file or image, unpacked
	maxContent      = 64 << 20  // held at a time, excluding filler
	maxUnpacked     = 2 << 30   // of all the files in zips and tars
	maxStreamed     = 16 << 30  // of archives, whose images are skipped up to the last one wanted
	maxDictionary   = 64 << 20
	maxIndexSize    = 16 << 20 // an archive's list of boards
	maxZipDirectory = 4 << 20
	maxMembers      = 10_000
	maxBoards       = 10_000
	maxNesting      = 4
)

// A limitError ends the whole scan.
type limitError struct{ *UnreadableError }

func (e limitError) Unwrap() error { return e.UnreadableError }

func overLimit(format string, args ...any) error {
	what := "over the limit of " + fmt.Sprintf(format, args...)
	return limitError{&UnreadableError{what, "if it really is firmware, extract the image and check that file", true}}
}

func errTooLarge() error { return overLimit("%d MiB for one unpacked file", maxFileSize>>20) }

// A budget counts the resources that a scan has used.
type budget struct {
	content, unpacked, streamed int64
	members                     int
}

// countMember counts a member of a zip or a tar before it is unpacked.
func (b *budget) countMember(size uint64) error {
	if size > maxFileSize {
		return errTooLarge()
	}
	b.members++
	b.unpacked += int64(size)
	switch {
	case b.members > maxMembers:
		return overLimit("%d packed files", maxMembers)
	case b.unpacked > maxUnpacked:
		return overLimit("%d GiB for all its files, unpacked", maxUnpacked>>30)
	}
	return nil
}

// stream counts bytes of an archive that are about to be unpacked or verified.
func (b *budget) stream(size int64) error {
	b.streamed += size
	if b.streamed > maxStreamed {
		return overLimit("%d GiB for an archive, unpacked", maxStreamed>>30)
	}
	return nil
}

// A limitedReaderAt fails once it has read its limit.
type limitedReaderAt struct {
	io.ReaderAt
	remaining int64
	err       error
}

func (m *limitedReaderAt) ReadAt(p []byte, offset int64) (int, error) {
	m.remaining -= int64(len(p))
	if m.remaining < 0 {
		return 0, m.err
	}
	return m.ReaderAt.ReadAt(p, offset)
}
