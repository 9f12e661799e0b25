package cmd

import (
	"runtime/debug"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/fixtures"
	"github.com/ibdoctor/ibdoctor/internal/flash"
	"github.com/ibdoctor/ibdoctor/internal/flash/scan"
	"github.com/ibdoctor/ibdoctor/internal/render/text"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

func (inv *invocation) fwInfoCommand() *cli.Command {
	return &cli.Command{
		Name:      "fw-info",
		Usage:     "say what is in a firmware file, and whether it is intact",
		UsageText: "ibdoctor fw-info IMAGE|DIR... [FLAG...]",
		Description: `Verifies an image, also inside a zip or a tar, and shows what it is for. For an
MFA, MFA2 or PLDM archive it lists the boards, and --psid verifies one. It reads
no HCA. Exits 2 for a damaged file, and 3 for a file that is not firmware.

  ibdoctor fw-info fw-ConnectX6-rel-20_39_1002.bin.zip
  ibdoctor fw-info firmware.mfa2 --psid MT_0000000223`,
		Flags: withCommonFlags([]cli.Flag{
			&cli.StringFlag{Name: "psid", Usage: "verify and show only the image for `PSID`"},
		}, "log", "state", "from", "deadline"),
		Action: inv.action(inv.describeFirmware),
	}
}

func (inv *invocation) describeFirmware(c *cli.Context, _ *text.View) (report.Report, error) {
	psid, err := psidFlag(c)
	switch {
	case err != nil:
		return nil, err
	case c.IsSet("from"):
		return nil, usageErrorf(c, "fw-info reads no host; to compare an image with a host's HCAs, use fw-check")
	case !c.Args().Present():
		return nil, usageErrorf(c, "name a firmware file")
	}
	site, err := inv.readSite(c)
	if err != nil {
		return nil, err
	}
	files := inv.readFirmware(c.Args().Slice(), func(board firmware.PSID) bool { return board == psid })
	assessment := flash.CheckFiles(files, psid)
	r := &report.Firmware{Envelope: site.envelope(flash.ImageQuestion, inv.localName(c), assessment.Result)}
	r.Images = report.Listing(assessment.Candidates)
	if r.Status == verdict.OK {
		r.Summary = "no damage was found"
	}
	return r, nil
}

// readFirmware returns at least one file for each path.
func (inv *invocation) readFirmware(paths []string, want func(firmware.PSID) bool) (files []flash.File) {
	debug.SetMemoryLimit(100 << 20) // so that one archive's xz dictionary is freed before the next is filled
	for _, path := range paths {
		if inv.demoHost != "" && path == introImage {
			files = append(files, scan.Bytes(path, fixtures.FoundingImage.Build(), want)...)
		} else {
			files = append(files, scan.Path(path, want)...)
		}
	}
	return files
}
