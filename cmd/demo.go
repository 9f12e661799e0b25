package cmd

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/fixtures"
	"github.com/ibdoctor/ibdoctor/internal/render/text"
	"github.com/ibdoctor/ibdoctor/internal/sys/interrupt"
	"github.com/ibdoctor/ibdoctor/internal/sys/patherr"
)

func (inv *invocation) demoCommand() *cli.Command {
	return &cli.Command{
		Name:      "demo",
		Usage:     "try any command on a built-in host; needs no hardware",
		UsageText: "ibdoctor demo [NAME [COMMAND...]]",
		Description: "With no name, shows a failed firmware update. The built-in hosts go through\n" +
			"the same readers and rules as a live one.\n\n" + listDemos() + `

  ibdoctor demo no-sm
  ibdoctor demo healthy status mlx5_0 --json`,
		SkipFlagParsing: true, // the flags are the inner command's
		Action:          inv.demo,
	}
}

func listDemos() string {
	var list strings.Builder
	table := tabwriter.NewWriter(&list, 0, 0, 2, ' ', 0)
	for _, demo := range fixtures.Hosts() {
		fmt.Fprintf(table, "  %s\t%s\n", demo.Name, demo.Story)
	}
	table.Flush()
	return strings.TrimSuffix(list.String(), "\n")
}

func (inv *invocation) demo(c *cli.Context) error {
	name := c.Args().First()
	switch {
	case inv.demoHost != "" || inv.line.has("from"):
		return usageErrorf(c, "a demo has its own host, so it takes no --from")
	case !c.Args().Present():
		return inv.runIntroduction()
	case !slices.ContainsFunc(fixtures.Hosts(), func(h fixtures.Host) bool { return h.Name == name }):
		return usageErrorf(c, "there is no demo %q", name)
	}
	return inv.runOnDemo(name, c.Args().Tail()...)
}

// runOnDemo runs a command line on an embedded host. Its verdict is not the demo's exit code.
func (inv *invocation) runOnDemo(name string, command ...string) error {
	dir, err := os.MkdirTemp("", "ibdoctor-demo-")
	if err != nil {
		return fmt.Errorf("cannot unpack the demo: %w; set TMPDIR", err)
	}
	var unpacking sync.Mutex
	defer interrupt.CleanUp(func() {
		unpacking.Lock()
		os.RemoveAll(dir)
	})()
	defer os.RemoveAll(dir)
	inner := *inv
	inner.demoHost = filepath.Join(dir, name)
	unpacking.Lock()
	err = cmp.Or(os.Mkdir(inner.demoHost, 0o700), fixtures.Write(inner.demoHost, "include "+name))
	unpacking.Unlock()
	if err != nil {
		return fmt.Errorf("cannot unpack the demo: %w; set TMPDIR", patherr.Cause(err))
	}
	return inner.dispatch(inner.newApp(), commandLine{flags: inv.line.flags, words: command})
}

const (
	introImage = "fw-25408-2_6_000-375-3549-01.bin"

	beforeFlash = `In 2009 an admin flashed a Sun ConnectX card. The file was for the card's chip,
had its part number, and was newer. ibdoctor would have said this first:

$ ibdoctor fw-check ` + introImage
	afterFlash = `The flash went ahead. Then ibstat printed nothing, dmesg said "command 0x13
failed: fw status = 0x1", and a mailing list could only guess why. ibdoctor says:

$ ibdoctor`
	afterDiagnosis = `The thread ended without a fix. The PSID did change, but was never proved to be
the cause: a driver bug found that summer fails with the same message. So ibdoctor
ranks the causes, and says how to tell them apart.

More hosts to try, as in "ibdoctor demo no-sm":

`
)

func (inv *invocation) runIntroduction() error {
	narrate := func(lead, prose string) {
		if len(inv.line.flags) == 0 { // a flag such as --json asks for the reports alone
			fmt.Fprint(inv.stdout, lead)
			_ = text.Prose(inv.stdout, prose, inv.viewOf(inv.stdout)) // writing the report fails too, and says so
		}
	}
	narrate("", beforeFlash)
	if err := inv.runOnDemo("before-flash", "fw-check", introImage); err != nil {
		return err
	}
	narrate("\n", afterFlash)
	if err := inv.runOnDemo("probe-failed"); err != nil {
		return err
	}
	narrate("\n", afterDiagnosis+listDemos())
	return nil
}
