package firmware

import (
	"bytes"
	"strings"
	"unicode/utf8"
)

const (
	downloadAgain = "download the image again"
	getTheImage   = "get the .bin or .bin.zip for the HCA's PSID"
	unpackIt      = "unpack it, and name the image inside"
)

func tooNew(what string) *UnreadableError {
	return &UnreadableError{what + ", newer than this ibdoctor reads", "compare the PSIDs with a current mstflint", true}
}

var sourceOnly = UnreadableError{
	What:   "firmware source (.mlx and .ini), not an image",
	Remedy: "build one with mlxburn -fw FILE.mlx -conf FILE.ini -wrimage FILE.bin, or " + getTheImage,
}

// otherFiles are what people download by mistake in place of an image, by their first bytes.
var otherFiles = []struct {
	magic string
	UnreadableError
}{
	{"MTCF", UnreadableError{What: "firmware for a cable", Remedy: "for the adapter, " + getTheImage}},
	{"\x55\xaa", UnreadableError{What: "an expansion ROM (FlexBoot or UEFI), not firmware", Remedy: getTheImage}},
	{"version https://git-lfs", UnreadableError{What: "a Git LFS pointer, not firmware", Remedy: "fetch the image with git lfs pull"}},
	{"\x7fELF", UnreadableError{What: "a program, not firmware", Remedy: "if it is an updater, have it extract its images"}},
	{"MZ", UnreadableError{What: "a Windows program, not firmware", Remedy: "if it is an updater, have it extract its images"}},
	{"#!", UnreadableError{What: "a script, not firmware", Remedy: "if it is an updater, have it extract its images"}},
	{"%PDF-", UnreadableError{What: "a PDF, not firmware", Remedy: getTheImage}},
	{"\xed\xab\xee\xdb", UnreadableError{What: "an RPM package", Remedy: unpackIt}},
	{"!<arch>\ndebian", UnreadableError{What: "a Debian package", Remedy: unpackIt}},
	{"7z\xbc\xaf\x27\x1c", UnreadableError{What: "a 7z archive", Remedy: unpackIt}},
	{"Rar!\x1a\x07", UnreadableError{What: "a RAR archive", Remedy: unpackIt}},
	{"\x28\xb5\x2f\xfd", UnreadableError{What: "packed with zstd", Remedy: "unpack it with unzstd"}},
	{"\x12\x44\xd2\x64\x8d\x7d\x47\x18", *tooNew("a PLDM package of revision 1.1")},
	{"\x31\x19\xce\x2f\xe8\x0a\x4a\x99", *tooNew("a PLDM package of revision 1.2")},
	{"\x7b\x29\x1c\x99\x6d\xb6\x42\x08", *tooNew("a PLDM package of revision 1.3")},
}

// identifyNonFirmware identifies a file whose first bytes prove that it is not an image.
func identifyNonFirmware(head []byte) *UnreadableError {
	if len(head) == 0 {
		return &UnreadableError{What: "empty", Remedy: downloadAgain}
	}
	for _, other := range otherFiles {
		if hasMagic(head, 0, other.magic) {
			return &other.UnreadableError
		}
	}
	text, isText := asText(head)
	has := func(words ...string) bool {
		for _, word := range words {
			if strings.Contains(text, word) {
				return true
			}
		}
		return false
	}
	switch {
	case !isText:
		return nil
	case has("<html", "<!doctype html", "<head", "<body", "<script"):
		return &UnreadableError{What: "a web page, not firmware", Remedy: downloadAgain + ", by its direct link"}
	case has("<error>", "access denied", "not found", "forbidden"):
		return &UnreadableError{What: "a server's error message, not firmware", Remedy: downloadAgain + ", by its direct link"}
	case has("[ps_info]", "[adapter]"):
		return new(sourceOnly)
	}
	return &UnreadableError{What: "text, not firmware", Remedy: getTheImage}
}

// asText returns the start of a text file in lower case, whether it is UTF-8 or UTF-16.
func asText(head []byte) (string, bool) {
	if hasMagic(head, 0, "\xff\xfe") || hasMagic(head, 0, "\xfe\xff") {
		head = bytes.ReplaceAll(head[2:], []byte{0}, nil)
	}
	binary := bytes.ContainsFunc(head, func(r rune) bool { return r < ' ' && !strings.ContainsRune("\t\n\r\f", r) })
	valid := utf8.RuneCount(bytes.ToValidUTF8(head, nil)) > len(head)/4
	return strings.ToLower(string(head)), valid && !binary
}

// noImageError describes a file in which no image starts.
func noImageError(head []byte) *UnreadableError {
	switch {
	case withoutMagic(head) != "":
		return &UnreadableError{"an image without its magic pattern, as stored in an MFA2", "check the archive that it came from", true}
	case allOf(head, erased):
		return &UnreadableError{What: "erased flash, with no image in any slot", Remedy: getTheImage}
	case allOf(head, 0):
		return &UnreadableError{What: "zeros where an image should start, as in an incomplete download", Remedy: downloadAgain}
	}
	return &UnreadableError{What: "not a known firmware image format", Remedy: getTheImage}
}
