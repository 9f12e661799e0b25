package cmd

import (
	"errors"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/flash"
	"github.com/ibdoctor/ibdoctor/internal/host/gather"
	"github.com/ibdoctor/ibdoctor/internal/render/text"
	"github.com/ibdoctor/ibdoctor/internal/report"
)

func (inv *invocation) fwCheckCommand() *cli.Command {
	return &cli.Command{
		Name:      "fw-check",
		Usage:     "check that a firmware image fits an HCA, before flashing",
		UsageText: "ibdoctor fw-check [IMAGE|DIR]... [FLAG...]",
		Description: `Verifies an image, a download or an archive, and compares it with every HCA.
Exits 0 only for one intact file that fits them all and that mstflint can burn.
Exit 1 means read the warning first (for example, a download must be unpacked),
2 means do not flash, and 3 means that it could not confirm. It never flashes.
Given several images, it picks the newest for each HCA; given none, it lists
the HCAs.

  ibdoctor fw-check fw.bin -d 03:00.0 &&
    sudo mstflint -d 03:00.0 -i fw.bin burn
  ibdoctor fw-check ~/Downloads --psid MT_1090120019
  ssh node7 sudo mstflint -d 03:00.0 query |
    ibdoctor fw-check fw.bin.zip --from -`,
		Flags: withCommonFlags([]cli.Flag{
			&cli.GenericFlag{Name: "device", Value: new(single), Aliases: []string{"d"}, Usage: "compare only with `DEVICE`"},
			&cli.GenericFlag{Name: "psid", Value: new(single), Usage: "compare with `PSID`, and read no HCA"},
		}),
		Action: inv.action(inv.checkFirmware),
	}
}

func (inv *invocation) checkFirmware(c *cli.Context, _ *text.View) (report.Report, error) {
	site, err := inv.readSite(c)
	if err != nil {
		return nil, err
	}
	scope, err := inv.cardsInScope(c, site)
	if err != nil {
		return nil, err
	}
	hostName, cards := scope.hostName, scope.cards
	if !c.Args().Present() {
		return report.NewCardList(site.envelope(flash.FitQuestion, hostName, flash.CheckCards(cards)), cards), nil
	}
	assessment := flash.Judge(inv.readFirmware(c.Args().Slice(), flash.Wanted(cards)), cards)
	assessment.Merge(scope.notChecked)
	return report.NewComparison(site.envelope(flash.FitQuestion, hostName, assessment.Result), assessment), nil
}

// A cardScope is the HCAs that an image has to fit.
type cardScope struct {
	hostName   string
	cards      []flash.Card
	notChecked finding.Result // says why there may be more
}

func (inv *invocation) cardsInScope(c *cli.Context, site site) (scope cardScope, err error) {
	if c.IsSet("psid") {
		if c.IsSet("device") || c.IsSet("from") {
			return scope, usageErrorf(c, "--psid replaces the HCA, so it cannot be combined with --device or --from")
		}
		psid, err := psidFlag(c)
		return cardScope{hostName: inv.localName(c), cards: []flash.Card{flash.CardWithPSID(psid)}}, err
	}
	facts, err := inv.gather(c, gather.Wants{VPD: true})
	if err != nil {
		return scope, err
	}
	inv.loadHistory(c, site.Policy, facts)
	scope.hostName = facts.Name
	if !c.IsSet("device") {
		scope.notChecked = flash.CheckBusListed(facts)
	}
	scope.cards, err = flash.Cards(facts, c.String("from"), c.String("device"))
	return scope, err
}

// single is the value of a flag that names one HCA. If the last of two values won, a pass would seem to cover both.
type single struct{ text string }

func (s *single) String() string { return s.text }

func (s *single) Set(value string) error {
	if s.text != "" && s.text != value {
		return errors.New("is given twice; check one HCA at a time")
	}
	s.text = value
	return nil
}

// psidFlag is empty if the flag is not given.
func psidFlag(c *cli.Context) (firmware.PSID, error) {
	if !c.IsSet("psid") {
		return "", nil
	}
	psid, err := firmware.ParsePSID(strings.ToUpper(strings.TrimSpace(c.String("psid"))))
	if err != nil {
		return "", usageErrorf(c, "%w: a PSID looks like MT_1090120019", err)
	}
	return psid, nil
}
