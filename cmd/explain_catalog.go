package cmd

import (
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/logs/explain"
	"github.com/ibdoctor/ibdoctor/internal/report"
)

const checkCatalogue finding.Check = "catalogue"

func listFindings(c *cli.Context) (report.Report, error) {
	if c.Args().Present() || c.IsSet("log") {
		return nil, misuse(c, "--list reads no log; to describe one finding, run explain ID")
	}
	r := &report.Catalog{Envelope: report.New(c.Command.Name, "", done(checkCatalogue))}
	r.All, r.Messages = finding.Templates(), explain.Messages()
	return r, nil
}

func describeFinding(c *cli.Context, template finding.Finding) report.Report {
	r := &report.Catalog{Envelope: report.New(c.Command.Name, "", done(checkCatalogue))}
	r.About = &template
	for _, m := range explain.Messages() {
		if m.ID == template.ID {
			r.Messages = append(r.Messages, m)
		}
	}
	return r
}

// findingNamed takes a lone argument for a finding's id, unless a file has that name.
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

// similarIDs offers the ids that have most words in common with a mistyped one.
func similarIDs(typed string) string {
	const most = 4
	words := strings.FieldsFunc(strings.ToLower(typed), func(r rune) bool { return r == '-' || r == '_' || r == ' ' })
	var best []string
	bestShared := 1
	for _, template := range finding.Templates() {
		shared := 0
		for word := range strings.SplitSeq(string(template.ID), "-") {
			if slices.Contains(words, word) {
				shared++
			}
		}
		if shared > bestShared {
			best, bestShared = nil, shared
		}
		if shared == bestShared {
			best = append(best, string(template.ID))
		}
	}
	if len(best) == 0 || len(best) > most {
		return "explain --list shows them all"
	}
	return "did you mean " + strings.Join(best, " or ") + "?"
}
