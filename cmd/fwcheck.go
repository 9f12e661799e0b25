package cmd

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/internal/health"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/render"
	"github.com/ibdoctor/ibdoctor/internal/report"
)

func (inv *invocation) fwCheckCommand() *cli.Command {
	return &cli.Command{
		Name:      "fw-check",
		Usage:     "say whether a firmware image may go on a card",
		UsageText: "ibdoctor fw-check IMAGE|DIR... [FLAG...]",
		Description: `Verifies an FS2 image (ConnectX to ConnectX-3 Pro) and compares its PSID with
every card's. Exits 0 only if it is intact and fits them all; 1 means read this
first, 2 do not flash, and 3 could not confirm. It never flashes.

  ibdoctor fw-check fw.bin -d 03:00.0 && sudo mstflint -d 03:00.0 -i fw.bin burn
  ibdoctor fw-check fw.bin --psid MT_1090120019`,
		Flags: withCommonFlags(
			&cli.StringFlag{Name: "device", Aliases: []string{"d"}, Usage: "compare only with `DEVICE`"},
			&cli.StringFlag{Name: "psid", Usage: "compare with `PSID`, and read no card"},
		),
		Action: inv.action(inv.judgeFlash),
	}
}

func (inv *invocation) judgeFlash(c *cli.Context, _ *render.View) (*report.Report, error) {
	if !c.Args().Present() {
		return nil, misuse(c, "name the image to check")
	}
	hostName, cards, err := inv.cardsInScope(c)
	if err != nil {
		return nil, err
	}
	var files []health.ImageFile
	for _, arg := range c.Args().Slice() {
		if inv.demoHost != "" && arg == foundingFile {
			files = append(files, foundingImage())
		} else {
			files = append(files, readImages(arg)...)
		}
	}
	r := report.New(c.Command.Name, hostName, health.JudgeFlash(files, cards))
	r.Images, r.Cards = report.Images(files), report.Cards(cards)
	switch r.Status {
	case report.OK:
		r.Summary = "the image is intact, and its PSID is that of " + cards[0].Name
		if len(cards) > 1 {
			r.Summary += " and of " + count(len(cards)-1, "more card")
		}
	case report.Unknown:
		r.Summary = "could not confirm that this is safe to flash"
	case report.Warning, report.Critical: // the findings say it
	}
	return r, nil
}

func (inv *invocation) cardsInScope(c *cli.Context) (hostName string, cards []health.Card, err error) {
	if c.IsSet("psid") {
		if c.IsSet("device") || c.IsSet("from") {
			return "", nil, misuse(c, "--psid stands for the card, so it cannot go with --device or --from")
		}
		psid, err := firmware.ParsePSID(strings.ToUpper(strings.TrimSpace(c.String("psid"))))
		if err != nil {
			return "", nil, misuse(c, "%w: one looks like MT_1090120019", err)
		}
		return inv.localName(c), []health.Card{{Name: "the card", Board: string(psid)}}, nil
	}
	facts, err := inv.gather(c, host.Wants{Labels: true})
	if err != nil {
		return "", nil, err
	}
	chosen, err := facts.Select(c.String("device"))
	return facts.Name, health.Cards(chosen), err
}

// readImages reads a file, or the files in a directory that may be firmware.
func readImages(path string) []health.ImageFile {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []health.ImageFile{readImage(path)}
	}
	entries, err := os.ReadDir(path)
	var files []health.ImageFile
	for _, entry := range entries {
		file := readImage(filepath.Join(path, entry.Name()))
		other, _ := errors.AsType[*firmware.UnreadableError](file.Err)
		if file.Err == nil || other != nil && other.Firmware || filepath.Ext(file.Path) == ".bin" {
			files = append(files, file)
		}
	}
	if len(files) > 0 {
		return files
	}
	if err == nil {
		err = errors.New("the directory holds no firmware image; unpack the download first")
	}
	return []health.ImageFile{{Path: path, Err: withoutPath(err)}}
}

func readImage(path string) health.ImageFile {
	image, err := parseImage(path)
	return health.ImageFile{Path: path, Image: image, Err: withoutPath(err)}
}

func parseImage(path string) (*firmware.Image, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() { // opening a pipe could wait for ever
		return nil, errors.New("it is not a regular file; save the image to one first")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return firmware.Parse(file, info.Size())
}
