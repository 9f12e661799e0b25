package cmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/host/health"
	"github.com/ibdoctor/ibdoctor/internal/host/history"
	"github.com/ibdoctor/ibdoctor/internal/host/history/store"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/render/text"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/sys/bounded"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

// How much of the deadline may have passed at the end of each step, in percent.
const (
	afterLookingBack = 25
	afterReading     = 88
	afterInput       = 92
	afterLocking     = 94
	afterSaving      = 100
)

// A checkRun is one check, which shares one deadline among its steps.
type checkRun struct {
	inv     *invocation
	c       *cli.Context
	site    policy.Policy
	store   store.Dir
	began   time.Time
	allowed time.Duration

	drainFile drainFile
	past      past
	facts     *host.Facts
	roots     *history.State // only in a run that keeps another
	told      []history.Alarm
}

// past is what a run learns from the store before it reads the host.
type past struct {
	state       *history.State // nil if it could not be read
	stuckFor    time.Duration
	readerStuck bool
	readerLocks []*os.File
}

// A checkOutcome is what a check has found, and the state that it leaves.
type checkOutcome struct {
	finding.Result
	state    *history.State
	kept     bool // for the next run
	accepted []finding.Finding
}

func (run *checkRun) left(untilPercent time.Duration) time.Duration {
	return run.allowed/100*untilPercent - time.Since(run.began)
}

func (run *checkRun) report(view *text.View) (report.Report, error) {
	if run.store != "" {
		run.past, _ = bounded.Within(run.left(afterLookingBack), func() (past, error) { return run.lookBack(), nil }) // saving will be as slow, and says so
	}
	if err := run.gather(); err != nil {
		return nil, err
	}
	booting := health.IsBooting(run.facts, run.site.BootGrace)
	switch {
	case run.c.Bool("accept") && booting:
		return nil, errors.New("nothing is accepted so soon after boot, while ports may be coming up; wait, or give --boot-grace 0")
	case run.c.Bool("accept") && (run.past.readerStuck || run.facts.TimedOut):
		return nil, errors.New("nothing is accepted, since the host could not be read to the end; run ibdoctor check to see why")
	}

	if roots := run.inv.rootsStoreFor(run.c, run.site); roots != "" && !run.past.readerStuck {
		run.roots, _ = peek(roots, run.facts, run.left(afterLocking)) // a user need not be able to read it
		bringUpToDate(run.roots, run.site, run.facts, booting)
	}
	v := run.judgeAndSave(booting)
	r := report.NewHost(report.New(run.c.Command.Name, run.facts.Name, run.decide(v.Result)), run.facts.Adapters())
	if run.past.readerStuck {
		r.Adapters = nil // unknown, which is not the same as none
	}
	if err := run.drainFile.update(r, max(run.left(afterSaving), minWriteTime)); err != nil {
		r.NotChecked = append(r.NotChecked, finding.NotChecked{ID: finding.CheckHistory, Reason: "the drain reason could not be kept: " + err.Error()})
	}
	view.AlarmsOnly = true
	isText := run.inv.format.name == "text"
	view.Silent = r.Status == verdict.OK || isOnlyBooting(r) && isText && !isTerminal(run.inv.stdout)
	switch {
	case run.c.Bool("accept"):
		tellAccepted(r, view, v)
	case run.c.Bool("changes"):
		run.told = v.state.Alarms
		tellChanges(r, view, v.state, run.site.KeepEvents)
	}
	if isText || run.inv.format.name == "brief" {
		insistOnHistory(r, view)
	}
	return r, nil
}

// takesItsTime is true of a saved host, which may be a large archive, unless someone has set a deadline.
func (run *checkRun) takesItsTime() bool { return run.inv.from(run.c) != "" && run.site.Deadline == 0 }

func (run *checkRun) lookBack() (p past) {
	p.state, _ = run.store.Read() // the update says why not
	if p.stuckFor, p.readerStuck = run.store.StuckReader(); p.readerStuck || run.takesItsTime() {
		return p
	}
	if lock, err := run.store.NewReader(run.left(afterReading)); err == nil {
		p.readerLocks = []*os.File{lock}
	}
	return p
}

func (run *checkRun) gather() error {
	if run.past.readerStuck {
		run.facts = &host.Facts{Name: run.inv.localName(run.c)}
		return nil
	}
	request := run.inv.request(run.c, siteWants(run.site, false))
	if run.past.state != nil && !run.c.Bool("accept") {
		request.Wants.MKeyPorts = run.past.state.MKeyProtectedPorts(run.site)
	}
	request.Deadline, request.Held = run.left(afterReading), run.past.readerLocks
	read := func() (*host.Facts, error) { return run.inv.gatherAs(run.c, request) }

	var err error
	if run.takesItsTime() {
		run.facts, err = read()
		run.began = time.Now()
	} else if run.facts, err = bounded.Within(run.left(afterInput), read); errors.Is(err, bounded.ErrTimeout) {
		err = fmt.Errorf("the input had not been read within the deadline of %s; allow more with --deadline", run.allowed)
	}
	for _, lock := range request.Held { // if no reader has taken it over
		lock.Close()
	}
	return err
}

// update is [store.Dir.Update], within what is left of the deadline.
func (run *checkRun) update(change func(*history.State)) store.Outcome {
	outcome, err := bounded.Within(run.left(afterSaving), func() (store.Outcome, error) {
		ctx, cancel := context.WithTimeout(context.Background(), run.left(afterLocking))
		defer cancel()
		defer run.store.SweepReaders()
		return run.store.Update(ctx, run.facts, change), nil
	})
	if err != nil {
		return store.Outcome{File: run.store.File(), WriteErr: err}
	}
	return outcome
}

// judgeAndSave comes to a verdict whatever becomes of the store.
func (run *checkRun) judgeAndSave(booting bool) (v checkOutcome) {
	if run.store == "" {
		return run.judge(history.New(), booting)
	}
	// A disk that is too busy to take the state must not cost the verdict, or a drained node would be resumed.
	judged := make(chan checkOutcome, 1)
	outcome := run.update(func(state *history.State) { judged <- run.judge(state, booting) })
	select {
	case v = <-judged:
	default:
		state := run.past.state
		if state == nil || state.IsForeign(run.facts) {
			state = history.New()
		}
		v = run.judge(state, booting)
	}
	v.Merge(outcome.Result())
	v.kept = outcome.WriteErr == nil && (outcome.ReadErr == nil || outcome.MovedTo != "")
	if run.c.Bool("accept") && !v.kept {
		v.Fail(finding.CheckHistory, finding.Subject{}, "--accept needs a history that can be kept")
	}
	return v
}

func (run *checkRun) judge(state *history.State, booting bool) checkOutcome {
	v, facts := checkOutcome{state: state}, *run.facts // a copy, since a judge that was given up on may still be at work
	site := health.Site{Policy: run.site, History: state, RootHistory: run.roots, Booting: booting, Drains: run.drains()}
	if run.past.readerStuck {
		health.RestoreDrains(state, site.Drains)
		v.Result = health.ReaderStuck(site, run.past.stuckFor)
	} else {
		overlapped := run.past.state == nil || run.past.state.Writes != state.Writes
		state.Observe(&facts, history.Run{Now: time.Now(), Policy: run.site, Booting: booting, Overlapped: overlapped})
		state.FillLastSeen(&facts)
		followRootsAccept(site, &facts)
		health.RestoreDrains(state, site.Drains)
		v.Result = health.DiagnoseAt(site, &facts, facts.Adapters())
	}
	if run.c.Bool("accept") {
		before := run.decide(v.Result)
		state.Accept(&facts, health.Faulty(run.site, &facts), time.Now())
		state.FillLastSeen(&facts)
		v.Result = health.DiagnoseAt(site, &facts, facts.Adapters())
		v.accepted = slices.DeleteFunc(slices.Concat(before.Findings, before.Unverified), func(old finding.Finding) bool {
			return !old.Alarms() || slices.ContainsFunc(v.Findings, func(f finding.Finding) bool { return f.Alarms() && f.SameAs(old) })
		})
	}
	health.Track(site, &facts, run.decide(v.Result))
	return v
}

func (run *checkRun) decide(result finding.Result) verdict.Verdict {
	return verdict.Decide(health.HostQuestion, result, run.site)
}

func (run *checkRun) markTold() {
	if !slices.ContainsFunc(run.told, func(a history.Alarm) bool { return !a.Reported || a.Cleared != nil }) {
		return
	}
	// If this fails, the news is told again, and the next run says why.
	run.update(func(state *history.State) { state.MarkReported(run.told) })
}
