package cmd

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/host/gather"
	"github.com/ibdoctor/ibdoctor/internal/host/source"
	"github.com/ibdoctor/ibdoctor/internal/logs/explain"
	"github.com/ibdoctor/ibdoctor/internal/logs/kmsg"
	"github.com/ibdoctor/ibdoctor/internal/recognise"
	"github.com/ibdoctor/ibdoctor/internal/report"
)

// explainHost reads this kernel's log, or that of the copy that --from names.
func (inv *invocation) explainHost(c *cli.Context) (report.Report, error) {
	site, err := inv.readSite(c)
	if err != nil {
		return nil, err
	}
	saved, err := inv.request(c, gather.Wants{Log: inv.from(c) != "", PCIe: true}).Read(c.Context)
	if saved.Facts != nil {
		inv.loadHistory(c, site.Policy, saved.Facts)
	}
	if saved.Text != nil {
		return explainText(site, source.Describe(inv.from(c)), saved)
	}
	if err != nil {
		return nil, err
	}
	facts := saved.Facts
	reading := explain.NewReading(facts)
	if inv.from(c) == "" {
		facts.Log = fact.From(kmsg.Read(reading.Filter))
	}
	log, ok := facts.Log.Get()
	switch {
	case facts.Log.Lacks(fact.Denied) && facts.Live:
		return nil, errors.New("reading the kernel log needs root; run sudo ibdoctor explain, or name a saved log")
	case facts.Log.Lacks(fact.NotCaptured):
		name := cmp.Or(source.Describe(c.String("from")), facts.Name)
		return nil, fmt.Errorf("%s holds no kernel log; name a log file as well, or leave out --from to judge what it does hold", name)
	case !ok:
		return nil, fmt.Errorf("cannot read the kernel log: %s; name a saved log, or pipe one in", facts.Log.Gap())
	case log.Lines == 0:
		return nil, fmt.Errorf("%s is empty; dmesg prints nothing without root", log.Source)
	}
	reading.AddLog(log)
	e := site.envelope(explain.Question, facts.Name, reading.Result(false))
	return report.NewLogs(e, []report.Log{{Source: log.Source, Lines: log.Lines}}), nil
}

func explainText(site site, name string, saved source.Copy) (report.Report, error) {
	text, err := recognise.Read(bytes.NewReader(saved.Text), saved.Facts)
	if err != nil {
		return nil, cannotRead(name, err)
	}
	return report.NewLogs(site.envelope(explain.Question, "", text.Diagnose(site.Policy)), []report.Log{report.LogOf(name, text)}), nil
}

func (inv *invocation) explainFiles(c *cli.Context, names []string) (report.Report, error) {
	// A file may come from any machine, so this one's facts and settings say nothing about it.
	inv.otherHosts = true
	site, err := inv.readSite(c)
	if err != nil {
		return nil, err
	}
	known, err := inv.backgroundOfFiles(c, site)
	if err != nil {
		return nil, err
	}
	var result finding.Result
	var read []report.Log
	var failures []error
	for _, name := range names {
		text, err := readAnything(c, site, inv.inputPath(name), known.facts)
		if text != nil && (text.Lines > 0 || len(text.Hosts) > 0) {
			read = append(read, report.LogOf(source.Describe(name), text))
			text.Log.LocateOn(known.sweep)
			result.Merge(text.Diagnose(site.Policy)) // what came before an error still counts
		} else if err == nil {
			const empty = "it is empty; dmesg prints nothing without root, and for this kernel's log run explain " + kmsg.Device
			err = cannotRead(name, errors.New(empty))
		}
		if err != nil {
			failures = append(failures, err)
			result.Fail(explain.CheckLog, finding.Subject{}, err.Error())
		}
	}
	if known.sweep != nil && !known.sweep.Used() {
		result.Skip(finding.CheckFabric, finding.Subject{}, "the sweep was not used, because no error names a peer that may be unreachable over InfiniBand",
			finding.Do("To judge the sweep itself, give it to ibdoctor fabric --from."))
	}
	if len(read) > 0 {
		return report.NewLogs(site.envelope(explain.Question, known.hostName, result), read), nil
	}
	if errors.Is(failures[0], fs.ErrNotExist) && !strings.ContainsAny(names[0], "./") {
		return nil, notFound(names[0], failures[0])
	}
	return nil, failures[0]
}

// readAnything reads a text, or a copy of a host.
func readAnything(c *cli.Context, site site, name string, known *host.Facts) (*recognise.Text, error) {
	if !source.IsCopy(name) {
		return parseFile(name, func(r io.Reader) (*recognise.Text, error) { return recognise.Read(r, known) })
	}
	facts, err := source.Request{From: name, Wants: siteWants(site.Policy, false), Deadline: c.Duration("deadline")}.Gather(c.Context)
	if err != nil {
		return nil, err
	}
	return recognise.Copy(facts), nil
}
