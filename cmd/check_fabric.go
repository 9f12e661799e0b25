package cmd

import (
	"errors"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/alarm"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/render/text"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/subnet/cabling"
	"github.com/ibdoctor/ibdoctor/internal/subnet/history"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

// hostOnlyFlags are those of check that mean nothing for a fabric, and fabricOnlyFlags the reverse.
var (
	hostOnlyFlags = []string{
		"expect-ports", "expect-rate", "expect-link-layer", "expect-psid", "expect-firmware", "expect-pkey",
		"subnet-queries", "drained-for", "drain-file",
	}
	fabricOnlyFlags = []string{"expect-down", "node-name-map", "window", "timeout", "quick", "modules"}
)

func (inv *invocation) checkFabricMode(c *cli.Context) error {
	if !c.Bool("fabric") {
		if at := slices.IndexFunc(fabricOnlyFlags, c.IsSet); at >= 0 {
			return usageErrorf(c, "--%s needs --fabric", fabricOnlyFlags[at])
		}
		return nil
	}
	if at := slices.IndexFunc(hostOnlyFlags, c.IsSet); at >= 0 {
		return usageErrorf(c, "--%s is about this host; give it to a check without --fabric", hostOnlyFlags[at])
	}
	return inv.checkSweepFlags(c)
}

// A fabricOutcome is what a check of the fabric has found, and the state that it leaves.
type fabricOutcome struct {
	finding.Result
	alarms    alarm.List
	baselines []*subnet.Graph
	accepted  []finding.Finding
}

// reportFabric is [checkRun.report] for check --fabric.
func (run *checkRun) reportFabric(view *text.View) (report.Report, error) {
	names, err := run.inv.readNames(run.c)
	if err != nil {
		return nil, err
	}
	previous, peeked := run.store.Fabric().Peek(run.timeLeft(afterHistory)) // the update reports the error
	request := surveyRequest{site: run.site, names: names, expected: previous.Baselines(), deadline: run.timeLeft(afterReading), sweeper: sweeperOf(run.c)}
	found, err := run.inv.survey(run.c, request)
	if err != nil {
		return nil, err
	}
	if err := checkGUIDs(found.graphs, request.expected); err != nil {
		return nil, fmt.Errorf("cannot compare with the history: %w", err)
	}
	for _, g := range found.graphs {
		g.Provides.Routes = false // a later check, which reads no tables, could not clear their alarms
	}
	isWhole := func(g *subnet.Graph) bool { return g.Finished() && len(g.Links) > 0 }
	if run.c.Bool("accept") && (len(found.graphs) == 0 || finding.HasEssentialGap(found.other.NotChecked) || !all(found.graphs, isWhole)) {
		return nil, errors.New("nothing was accepted, because the fabric could not be swept completely; run ibdoctor fabric to see why")
	}

	v, saved := run.diagnoseFabricAndSave(previous, !peeked.Unread(), found)
	r := report.NewFabric(run.c.Command.Name, run.inv.localName(run.c), found.graphs, verdict.Decide(cabling.WatchQuestion, v.Result, run.site))
	r.Baselines = v.baselines

	hasUnmatched := slices.ContainsFunc(r.Findings, func(f finding.Finding) bool { return f.ID == cabling.IgnoreUnmatched.ID })
	run.chooseSilence(&r.Envelope, view)
	view.Silent = view.Silent && !hasUnmatched
	switch {
	case run.c.Bool("accept"):
		addAccepted(&r.Envelope, view, v.accepted, saved, "fabric")
	case run.c.Bool("changes"):
		run.reported = v.alarms
		keepChanges(&r.Envelope, view, changes{v.alarms, v.alarms.Cleared(run.site.KeepEvents), cabling.IsTracked})
	}
	run.reportLostHistory(&r.Envelope, view)
	return r, nil
}

func all[T any](items []T, test func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !test(item) })
}

// diagnoseFabricAndSave reaches a verdict even if the store fails.
func (run *checkRun) diagnoseFabricAndSave(previous *history.State, wasRead bool, found survey) (v fabricOutcome, saved bool) {
	last := previous.Last
	diagnose := func(state *history.State) fabricOutcome {
		return run.diagnoseFabric(state, found, !state.Last.Time.Equal(last.Time))
	}
	if run.store == "" {
		return diagnose(previous), false
	}
	v, outcome := updateOr(run, run.store.Fabric(), diagnose, func() (*history.State, bool) { return previous, wasRead })
	v.Merge(run.resultOf(outcome))
	return v, outcome.Saved()
}

func (run *checkRun) diagnoseFabric(state *history.State, found survey, overlapped bool) (v fabricOutcome) {
	decide := func(d cabling.Diagnosis) verdict.Verdict {
		return verdict.Decide(cabling.WatchQuestion, found.with(d), run.site)
	}
	d, now := found.watch(state, run.site, overlapped, true)
	if run.c.Bool("accept") {
		before := decide(d)
		d.Accept(state, now)
		d = cabling.Watch(state, found.graphs, now, true)
		v.accepted = noLongerRaised(before, d.Findings)
	}
	d.NoteUnmatchedIgnores(run.site, ignoreOrigin(run.c, cabling.FromSchedule))
	d.Track(state, decide(d), now)
	v.Result, v.alarms, v.baselines = found.with(d), state.Alarms, state.Baselines()
	return v
}

func ignoreOrigin(c *cli.Context, ofFlag cabling.IgnoreOrigin) cabling.IgnoreOrigin {
	if c.IsSet("ignore") { // the flag replaces the configuration's rules
		return ofFlag
	}
	return cabling.FromConfiguration
}
