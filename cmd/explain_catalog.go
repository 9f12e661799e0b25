package cmd

import (
	"os"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/logs/explain"
	"github.com/ibdoctor/ibdoctor/internal/report"
)

const checkCatalog finding.Check = "catalogue"

func listFindings(c *cli.Context) (report.Report, error) {
	if c.Args().Present() || c.IsSet("log") {
		return nil, usageErrorf(c, "--list reads no log; to describe one finding, run explain ID")
	}
	r := &report.Catalog{Envelope: report.New(c.Command.Name, "", completed(checkCatalog))}
	r.All, r.Messages = finding.Templates(), explain.Messages()
	return r, nil
}

func describeFinding(c *cli.Context, template finding.Finding) report.Report {
	r := &report.Catalog{Envelope: report.New(c.Command.Name, "", completed(checkCatalog))}
	r.About = &template
	for _, m := range explain.Messages() {
		if m.ID == template.ID {
			r.Messages = append(r.Messages, m)
		}
	}
	return r
}

// findingNamed treats a single argument as a finding's id, unless a file has that name.
func findingNamed(names []string) (finding.Finding, bool) {
	if len(names) != 1 {
		return finding.Finding{}, false
	}
	kind, registered := finding.Lookup(finding.ID(names[0]))
	if _, err := os.Stat(names[0]); !registered || err == nil {
		return finding.Finding{}, false
	}
	return kind.New(), true
}
