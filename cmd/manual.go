package cmd

import (
	"os"
	"strconv"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/render/text"
	"github.com/ibdoctor/ibdoctor/internal/store"
)

func (inv *invocation) manualCommand() *cli.Command {
	return &cli.Command{
		Name:      "manual",
		Category:  setUpCategory,
		Usage:     "print the man page",
		UsageText: "ibdoctor manual",
		Description: `Prints the help of every command as one page of roff. The packages install it.

  ibdoctor manual | man -l -
  ibdoctor manual >~/.local/share/man/man1/ibdoctor.1`,
		Action: inv.manual,
	}
}

func (inv *invocation) manual(c *cli.Context) error {
	if c.Args().Present() {
		return usageErrorf(c, "manual takes no arguments")
	}
	app := wholeApp()
	manual := text.Manual{
		Version: thisBuild().version,
		Date:    manualDate(),
		Program: programTopic(app),
		Appendices: []text.List{
			programFlags(),
			{Title: "Environment", Entries: []text.Definition{
				{Term: "NO_COLOR", Description: "turns colour off"},
				{Term: "XDG_STATE_HOME", Description: "holds the history of a user other than root (default: ~/.local/state)"},
			}},
			{Title: "Files", Entries: []text.Definition{
				{Term: defaultConfig, Description: "the site's settings, all of them optional"},
				{Term: string(store.Root), Description: "the history of root's checks"},
				{Term: "/usr/share/ibdoctor", Description: "the package's files for cron, Slurm, NHC, Prometheus and Kubernetes"},
				{Term: "/usr/share/doc/ibdoctor/README.md", Description: "the start of the manual, which has a guide by task and a reference"},
			}},
		},
		SeeAlso: []string{"mstflint(1)", "ibstat(8)", "lspci(8)", "opensm(8)", "sminfo(8)"},
	}
	for _, command := range app.Commands {
		manual.Commands = append(manual.Commands, commandTopic(command))
	}
	return text.ManPage(inv.stdout, manual)
}

// manualDate is today, unless a reproducible build sets the date.
func manualDate() time.Time {
	if seconds, err := strconv.ParseInt(os.Getenv("SOURCE_DATE_EPOCH"), 10, 64); err == nil {
		return time.Unix(seconds, 0).UTC()
	}
	return time.Now()
}
