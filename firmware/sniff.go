package firmware

import (
	"bytes"
	"errors"
	"io"
	"strings"
)

const (
	magicFS2or3 = "MTFW\x8c\xdf\xd0\x00\xde\xad\x92\x70\x41\x54\xbe\xef"
	magicFS4or5 = "MTFW\xab\xcd\xef\x00\xfa\xde\x12\x34\x56\x78\xde\xad"

	// A flash dump starts at one of the powers of two between these.
	lowestSlot  = 0x10000
	highestSlot = 0x2000000
)

const downloadAgain = "download the image again"

// findFS2 returns where an FS2 image starts, or says what else the file is.
func findFS2(r io.ReaderAt, size int64) (int64, error) {
	first, err := readHead(r, 0)
	if err != nil {
		return 0, err
	}
	if other := recogniseContainer(first); other != nil {
		return 0, other
	}
	for start := int64(0); start < size && start <= highestSlot; start = max(2*start, lowestSlot) {
		head, err := readHead(r, start)
		switch {
		case err != nil:
			return 0, err
		case holds(head, 0, magicFS2or3) && holds(head, 0x24, "\x03"):
			return 0, unsupported("an FS3 image (Connect-IB, ConnectX-4)")
		case holds(head, 0, magicFS2or3):
			return start, nil
		case holds(head, 0, magicFS4or5+"\x01"):
			return 0, unsupported("an FS4 image (ConnectX-5 to ConnectX-7)")
		case holds(head, 0, magicFS4or5):
			return 0, unsupported("an image of format FS5 or later (ConnectX-8 onward)")
		}
	}
	return 0, recogniseMistake(first)
}

func readHead(r io.ReaderAt, offset int64) ([]byte, error) {
	head := make([]byte, 512)
	n, err := r.ReadAt(head, offset)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return head[:n], err
}

func holds(head []byte, offset int, magic string) bool {
	return len(head) >= offset && bytes.HasPrefix(head[offset:], []byte(magic))
}

func unsupported(what string) *UnreadableError {
	return &UnreadableError{what, "ibdoctor reads only FS2 images, so compare the PSIDs with mstflint query", true}
}

func recogniseContainer(head []byte) *UnreadableError {
	switch {
	case holds(head, 0, "PK\x03\x04"):
		return &UnreadableError{What: "a zip archive", Remedy: "unzip it and check the .bin inside"}
	case holds(head, 0, "\x1f\x8b"):
		return &UnreadableError{What: "a gzip archive", Remedy: "unpack it and check the .bin inside"}
	case holds(head, 0, "MFAR"):
		return unsupported("an MFA archive")
	case holds(head, 0, "MLNX.MFA2.XZ.00!"):
		return unsupported("an MFA2 archive")
	case holds(head, 0, "\xf0\x18\x87\x8c\xcb\x7d\x49\x43"):
		return unsupported("a PLDM package")
	case holds(head, 0, "MTCF"):
		return &UnreadableError{What: "firmware for a cable", Remedy: "get the image for the adapter"}
	}
	return nil
}

func recogniseMistake(head []byte) *UnreadableError {
	text := strings.ToLower(string(head))
	switch {
	case len(head) == 0:
		return &UnreadableError{What: "empty", Remedy: downloadAgain}
	case holds(head, 0x24, "ZDZD"):
		return unsupported("an FS1 image (InfiniHost)")
	case strings.Contains(text, "<html"), strings.Contains(text, "<!doctype html"):
		return &UnreadableError{What: "a web page, not firmware", Remedy: downloadAgain + ", by its direct link"}
	case strings.HasPrefix(text, "version https://git-lfs"):
		return &UnreadableError{What: "a Git LFS pointer, not firmware", Remedy: "fetch the image with git lfs pull"}
	}
	return &UnreadableError{What: "not a firmware image that ibdoctor knows", Remedy: "give the .bin file from the vendor's download"}
}
