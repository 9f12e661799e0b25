package cmd

import (
	"bytes"
	"os"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/fixtures"
)

// image FILE PSID[,PSID...] VERSION [OPTION...]: writes firmware for the chip that
// the version implies: 2 is ConnectX and 20 ConnectX-6. The file's name picks an archive.
func writeImage(ts *testscript.TestScript, _ bool, args []string) {
	name, options := args[0], args[3:]
	v, err := firmware.ParseVersion(args[2])
	ts.Check(err)
	version := [3]uint16{v.Major, v.Minor, v.Subminor}
	var boards []fixtures.ITOC
	for psid := range strings.SplitSeq(args[1], ",") {
		board := fixtures.ITOC{Generation: 4, PSID: psid, Version: version, Hardware: 0x20f, PartNumber: "MCX653106A-HDA_Ax"}
		board.Debug, board.Encrypted = slices.Contains(options, "debug"), slices.Contains(options, "encrypted")
		if board.Encrypted || slices.Contains(options, "secure") {
			board.Protection = fixtures.Secure
		}
		boards = append(boards, board)
	}
	var data []byte
	switch {
	case strings.HasSuffix(name, ".mfa"):
		data = fixtures.MFA(boards...)
	case strings.HasSuffix(name, ".mfa2"):
		data = fixtures.MFA2(boards...)
	case strings.HasSuffix(name, ".fwpkg"):
		data = fixtures.PLDM(boards...)
	case v.Major == 2:
		data = connectXImage(args[1], version, options)
	default:
		data = boards[0].Build()
	}
	if slices.Contains(options, "damaged") {
		data = bytes.Replace(data, []byte("code"), []byte("coda"), 1)
	}
	if slices.Contains(options, "cut") {
		data = data[:len(data)/2]
	}
	ts.Check(os.WriteFile(ts.MkAbs(name), data, 0o600))
}

func connectXImage(psid string, version [3]uint16, options []string) []byte {
	recipe := fixtures.FS2{PSID: psid, Version: version, DeviceID: 0x634a}
	if slices.Contains(options, "blank") {
		recipe.NodeGUID = ^uint64(0)
	}
	if slices.Contains(options, "dump") {
		recipe.CodeSize = fixtures.FS2Chunk // so that it spans two chunks
		return recipe.Dump(0)
	}
	return recipe.Build()
}

// pack FILE.zip|FILE.tgz MEMBER...: writes a download.
func pack(ts *testscript.TestScript, _ bool, args []string) {
	var members []fixtures.Member
	for _, name := range args[1:] {
		members = append(members, fixtures.Member{Name: name, Data: []byte(ts.ReadFile(name))})
	}
	data := fixtures.Zip(members...)
	if strings.HasSuffix(args[0], ".tgz") {
		data = fixtures.Gzip(fixtures.Tar(members...))
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), data, 0o600))
}
