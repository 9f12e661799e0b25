package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/fixtures"
	"github.com/ibdoctor/ibdoctor/internal/render/text"
	"github.com/ibdoctor/ibdoctor/internal/subnet/discover"
	"github.com/ibdoctor/ibdoctor/internal/sys/interrupt"
	"github.com/ibdoctor/ibdoctor/internal/sys/patherr"
)

func (inv *invocation) demoCommand() *cli.Command {
	demos := fixtures.Hosts()
	return &cli.Command{
		Name:      "demo",
		Usage:     "try any command on a built-in host or fabric, without hardware",
		UsageText: "ibdoctor demo [NAME [COMMAND...]]",
		Description: "With no name, shows a failed firmware update. The hosts and fabrics are synthetic,\n" +
			"and go through the same readers and rules as real ones. The files that the\n" +
			"examples read are built in too.\n\n" + listDemos(demos) + "\n\n" + listDemoExamples(demos),
		SkipFlagParsing: true, // the flags are the inner command's
		Action:          inv.demo,
	}
}

func listDemos(demos []fixtures.Host) string {
	var list strings.Builder
	table := tabwriter.NewWriter(&list, 0, 0, 2, ' ', 0)
	for _, demo := range demos {
		fmt.Fprintf(table, "  %s\t%s\n", demo.Name, demo.Story)
	}
	table.Flush()
	return strings.TrimSuffix(list.String(), "\n")
}

func listDemoExamples(demos []fixtures.Host) string {
	var lines []string
	for _, demo := range demos {
		if demo.Command != nil || demo.Examples == nil {
			lines = append(lines, "  ibdoctor demo "+demo.Name)
		}
		for _, example := range demo.Examples {
			lines = append(lines, "  ibdoctor demo "+demo.Name+" "+example)
		}
	}
	return strings.Join(lines, "\n")
}

func (inv *invocation) demo(c *cli.Context) error {
	name, demos := c.Args().First(), fixtures.Hosts()
	at := slices.IndexFunc(demos, func(h fixtures.Host) bool { return h.Name == name })
	switch {
	case inv.demoHost != "" || inv.line.has("from"):
		return usageErrorf(c, "a demo has its own host, so it takes no --from")
	case !c.Args().Present():
		return inv.runIntroduction()
	case at < 0:
		return usageErrorf(c, "there is no demo %q", name)
	case c.NArg() == 1:
		return inv.runOnDemo(name, demos[at].Command...)
	}
	return inv.runOnDemo(name, c.Args().Tail()...)
}

// demoFile returns the path of a file of the demo. It is empty if there is no demo, or the demo has no such file.
func (inv *invocation) demoFile(name string) string {
	if inv.demoHost == "" || name != filepath.Base(name) {
		return ""
	}
	path := filepath.Join(inv.demoHost, name)
	if info, err := os.Stat(path); err != nil || info.IsDir() {
		return ""
	}
	return path
}

// inputPath returns where to read a file that the command line names: the user's own file, or else the demo's.
func (inv *invocation) inputPath(name string) string {
	if builtIn := inv.demoFile(name); builtIn != "" {
		if _, err := os.Lstat(name); errors.Is(err, fs.ErrNotExist) {
			return builtIn
		}
	}
	return name
}

// demoSweep returns the saved sweep that has what a live one would read. It is empty if the demo has no fabric.
func (inv *invocation) demoSweep(sweeper *discover.Sweeper) string {
	if sweeper != nil && !sweeper.Routes && sweeper.Job == nil {
		return cmp.Or(inv.demoFile(fixtures.SweepWithoutRoutes), inv.demoFile(fixtures.Sweep))
	}
	return inv.demoFile(fixtures.Sweep)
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
	return inner.dispatch(inner.commands(), commandLine{flags: inv.line.flags, words: command})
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

More hosts to try, as in "ibdoctor demo gpu-cluster" (see also demo --help):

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
	narrate("\n", afterDiagnosis+listDemos(fixtures.Hosts()))
	return nil
}
