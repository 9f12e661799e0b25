package cmd

import (
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/flash"
	"github.com/ibdoctor/ibdoctor/internal/host/gather"
	"github.com/ibdoctor/ibdoctor/internal/recognise"
	"github.com/ibdoctor/ibdoctor/internal/render/text"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/subnet/discover"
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
  sudo ibdoctor fw-check fw.bin --fabric
  ibdoctor fw-check ~/Downloads --psid MT_1090120019
  ssh node7 sudo mstflint -d 03:00.0 query |
    ibdoctor fw-check fw.bin.zip --from -`,
		Flags: withCommonFlags([]cli.Flag{
			&cli.StringFlag{Name: "device", Aliases: []string{"d"}, Usage: "compare only with `DEVICE`"},
			&cli.StringFlag{Name: "psid", Usage: "compare with `PSID`, and read no HCA"},
			boolFlag("fabric", "compare with every HCA and switch of the fabric, or of the saved sweep in --from"),
		}),
		Action: inv.action(inv.checkFirmware),
	}
}

func (inv *invocation) checkFirmware(c *cli.Context, _ *text.View) (report.Report, error) {
	site, err := inv.readSite(c)
	if err != nil {
		return nil, err
	}
	if c.Bool("fabric") {
		return inv.checkFabricFirmware(c, site)
	}
	if c.IsSet("psid") {
		if c.IsSet("device") || c.IsSet("from") {
			return nil, usageErrorf(c, "--psid replaces the HCA, so it cannot be combined with --device or --from")
		}
		psid, err := psidFlag(c)
		if err != nil {
			return nil, err
		}
		return inv.compareImages(c, site, inv.localName(c), []flash.Card{flash.CardWithPSID(psid)}, finding.Result{}), nil
	}
	saved, err := inv.read(c, inv.request(c, gather.Wants{VPD: true, Firmware: true}))
	if err != nil {
		result, found := insteadOfError(saved.Text, site.Policy, finding.CheckAdapters, err)
		if !found {
			return nil, err
		}
		return new(site.envelope(flash.FitQuestion, "", result)), nil
	}
	facts := saved.Facts
	inv.loadHistory(c, site.Policy, facts)
	cards, err := flash.Cards(facts, c.String("from"), c.String("device"))
	if err != nil {
		return nil, err
	}
	var beside finding.Result
	if !c.IsSet("device") {
		beside = flash.CheckBusListed(facts)
	}
	for _, f := range otherFindings(saved.Text, site.Policy, nil) {
		if len(cards) > 0 && c.Args().Present() { // the exit code then says whether to flash, which may be the remedy
			f = asNote(f, "that does not bear on whether the image fits")
		}
		beside.Findings = append(beside.Findings, f)
	}
	return inv.compareImages(c, site, facts.Name, cards, beside), nil
}

// checkFabricFirmware reads each node's PSID over the fabric.
func (inv *invocation) checkFabricFirmware(c *cli.Context, site site) (report.Report, error) {
	if c.IsSet("psid") || c.IsSet("device") {
		return nil, usageErrorf(c, "--fabric compares with all nodes, so it cannot be combined with --psid or --device")
	}
	names, err := inv.readNames(c)
	if err != nil {
		return nil, err
	}
	request := surveyRequest{site: site.Policy, names: names, deadline: defaultSweepDeadline}
	if c.IsSet("deadline") {
		request.deadline = c.Duration("deadline")
	}
	request.sweeper = newSweeper(site.Policy, discover.Identities)
	found, err := inv.survey(c, request)
	if err != nil {
		return nil, err
	}
	beside := finding.Result{NotChecked: found.other.NotChecked}
	lacksReason := len(found.graphs) == 0 && len(beside.NotChecked) == 0
	if lacksReason || !all(found.graphs, (*subnet.Graph).IsComplete) {
		beside.Fail(finding.CheckFabric, finding.Subject{}, "some or all of the fabric could not be swept", finding.Run("Find out why.", "sudo ibdoctor fabric"))
	}
	if len(found.graphs) == 0 {
		beside = asUnanswered(beside, finding.CheckFabric)
	}
	cards := flash.FabricCards(found.graphs)
	if !c.Args().Present() || len(cards) == 0 {
		result := flash.ListFabric(cards)
		if len(found.graphs) == 0 {
			result = finding.Result{}
		}
		result.Merge(beside)
		list := report.NewCardList(site.envelope(flash.FitQuestion, inv.localName(c), result), cards)
		if len(found.graphs) == 0 {
			list.Summary = "" // the HCAs were not counted
		}
		return list, nil
	}
	assessment := flash.JudgeFabric(inv.readFirmware(c.Args().Slice(), flash.Wanted(cards)), cards)
	assessment.Merge(beside)
	return report.NewComparison(site.envelope(flash.FitQuestion, inv.localName(c), assessment.Result), assessment), nil
}

// compareImages lists the HCAs if no image is named. beside has what else is known of the host.
func (inv *invocation) compareImages(c *cli.Context, site site, host string, cards []flash.Card, beside finding.Result) report.Report {
	if !c.Args().Present() {
		result := flash.CheckCards(cards)
		result.Findings = append(result.Findings, recognise.Unreported(beside.Findings, result.Findings)...)
		return report.NewCardList(site.envelope(flash.FitQuestion, host, result), cards)
	}
	assessment := flash.Judge(inv.readFirmware(c.Args().Slice(), flash.Wanted(cards)), cards)
	assessment.Merge(beside)
	return report.NewComparison(site.envelope(flash.FitQuestion, host, assessment.Result), assessment)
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
