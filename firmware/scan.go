package firmware

import (
	"errors"
	"fmt"
	"io"
	"slices"
)

// The formats of archives, which hold an image for each of many boards.
const (
	MFA  Format = "MFA"
	MFA2 Format = "MFA2"
	PLDM Format = "PLDM"
)

// The formats that firmware is packed in for download.
const (
	Zip   Format = "zip"
	Tar   Format = "tar"
	Gzip  Format = "gzip"
	Bzip2 Format = "bzip2"
	XZ    Format = "xz"
)

// A File is an input for a burning tool: an image or an archive. Exactly one of
// Image, Boards, Damage and Err is set.
type File struct {
	Packing []Layer // the containers around it, outermost first
	Format  Format

	Image  *Image
	Boards []Board
	Damage []Damage // to the archive or the packing that Format names
	Err    error    // why a packed file that may be firmware could not be read
}

// A Layer is one step in unpacking a file.
type Layer struct {
	Format Format
	Member string // in a zip or a tar
}

// A Board is one entry in an archive's index.
type Board struct {
	PSID        PSID
	Version     Version // an MFA2 cannot store a minor above 255, so only Image's is reliable
	PartNumber  string
	Description string
	Image       *Image // nil unless it was asked for
}

// Scan finds and verifies the firmware in a file: an image, an archive, or any
// number of them in a zip, a tar or a compressed file. It lists every board of an
// archive, and in one pass unpacks the images of those that want picks.
// A nil want picks them all.
//
// Memory and time are bounded. A file beyond the limits, or with no firmware in
// it, is an [*UnreadableError]. Any other error comes from r.
func Scan(r io.ReaderAt, size int64, want func(PSID) bool) ([]File, error) {
	if want == nil {
		want = func(PSID) bool { return true }
	}
	file := &stickyErrReader{r: r}
	s := scanner{want: want}
	files, err := s.scan(io.NewSectionReader(file, 0, size), nil)
	if file.err != nil {
		return nil, file.err
	}
	return files, err
}

type scanner struct {
	budget
	want func(PSID) bool
}

func containerOf(head []byte) Format {
	for _, container := range []struct {
		offset int
		magic  string
		format Format
	}{
		{0, magicMFA, MFA}, {0, magicMFA2, MFA2}, {0, magicPLDM, PLDM}, {0, "PK\x03\x04", Zip}, {0, "PK\x05\x06", Zip},
		{0, "\x1f\x8b", Gzip}, {0, "BZh", Bzip2}, {0, "\xfd7zXZ\x00", XZ}, {257, "ustar", Tar},
	} {
		if hasMagic(head, container.offset, container.magic) {
			return container.format
		}
	}
	return ""
}

func (s *scanner) scan(file *io.SectionReader, packing []Layer) (files []File, err error) {
	found := File{Packing: packing, Format: containerOf(headAt(file, 0))}
	switch found.Format {
	case "":
		found.Image, err = parseImage(file)
		if err == nil {
			found.Format = found.Image.Format
		}
	case MFA:
		found.Boards, err = s.readMFA(file)
	case MFA2:
		found.Boards, err = s.readMFA2(file)
	case PLDM:
		found.Boards, err = s.readPLDM(file)
	default:
		files, err = s.unpack(found.Format, file, packing)
		if err == nil {
			return files, nil
		}
	}
	if damage, ok := errors.AsType[damageError](err); ok {
		found.Boards, found.Damage, err = nil, []Damage{Damage(damage)}, nil
	}
	if err != nil {
		return nil, err
	}
	return []File{found}, nil
}

// A damageError ends the reading of an archive or a container. Unlike in an image,
// the parts after the damage cannot be read.
type damageError Damage

func (e damageError) Error() string { return Damage(e).String() }

func damageAt(offset int64, format string, args ...any) error {
	return damageError{offset, fmt.Sprintf(format, args...)}
}

// streamDamage turns a decompressor's error into damage, and passes other errors through.
func streamDamage(offset int64, what string, err error) error {
	if _, refused := errors.AsType[*UnreadableError](err); refused || errors.As(err, new(damageError)) {
		return err
	}
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return damageAt(offset, "%s is truncated", what)
	}
	return damageAt(offset, "%s cannot be unpacked: %v", what, err)
}

func within(packing []Layer, layer Layer) []Layer { return append(slices.Clip(packing), layer) }
