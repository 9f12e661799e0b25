package cmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/bounded"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/health"
	"github.com/ibdoctor/ibdoctor/internal/history"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/render"
	"github.com/ibdoctor/ibdoctor/internal/report"
)

// How much of the deadline may have passed at the end of each step, in percent.
const (
	afterLookingBack = 25
	afterReading     = 88
	afterInput       = 92
	afterLocking     = 96
	afterSaving      = 100
)

// A checkRun is one check, which shares one deadline among its steps.
type checkRun struct {
	inv     *invocation
	c       *cli.Context
	site    policy.Policy
	store   history.Store
	began   time.Time
	allowed time.Duration

	past  past
	facts *host.Facts
	told  []history.Alarm
}

// past is what a run learns from the store before it reads the host.
type past struct {
	writes       uint64
	stuckFor     time.Duration
	readerStuck  bool
	readersLocks []*os.File
}

// A verdict is a result, and the state that it leaves.
type verdict struct {
	finding.Result
	state    *history.State
	kept     bool // for the next run
	accepted []finding.Finding
}

func (run *checkRun) left(untilPercent time.Duration) time.Duration {
	return run.allowed/100*untilPercent - time.Since(run.began)
}

func (run *checkRun) report(view *render.View) (*report.Report, error) {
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
	case run.c.Bool("accept") && (run.past.readerStuck || run.facts.Abandoned):
		return nil, errors.New("nothing is accepted, since the host could not be read to the end; run ibdoctor check to see why")
	}

	v := run.judgeAndSave(booting)
	adapters := run.facts.Adapters()
	r := report.New(run.c.Command.Name, run.facts.Name, v.Result)
	if !run.past.readerStuck {
		r.Adapters = report.Adapters(adapters)
	}
	if r.Status == report.OK {
		r.Summary = summarisePorts(adapters)
	}
	view.AlarmsOnly, view.Silent = true, r.Status == report.OK
	switch {
	case run.c.Bool("accept"):
		tellAccepted(r, view, v)
	case run.c.Bool("changes"):
		run.told = v.state.Alarms
		tellChanges(r, view, v.state)
	}
	insistOnHistory(run.c, r, view)
	return r, nil
}

func (run *checkRun) lookBack() (p past) {
	if state, err := run.store.Read(); err == nil {
		p.writes = state.Writes
	}
	if p.stuckFor, p.readerStuck = run.store.StuckReader(); p.readerStuck {
		return p
	}
	if lock, err := run.store.NewReader(run.left(afterReading)); err == nil {
		p.readersLocks = []*os.File{lock}
	}
	return p
}

func (run *checkRun) gather() error {
	if run.past.readerStuck {
		run.facts = &host.Facts{Name: run.inv.localName(run.c)}
		return nil
	}
	request := run.inv.request(run.c, siteWants(run.site, false))
	request.Deadline, request.Held = run.left(afterReading), run.past.readersLocks
	read := func() (*host.Facts, error) { return run.inv.gatherAs(run.c, request) }

	var err error
	if request.From != "" && run.site.Deadline == 0 { // an archive takes as long as it takes, unless someone says otherwise
		run.facts, err = read()
		run.began = time.Now()
	} else if run.facts, err = bounded.Within(run.left(afterInput), read); errors.Is(err, bounded.ErrLate) {
		err = fmt.Errorf("the input had not been read within the deadline of %s; allow more with --deadline", run.allowed)
	}
	for _, lock := range request.Held { // if no reader has taken it over
		lock.Close()
	}
	return err
}

// updateState is history.Store.Update, within what is left of the deadline.
func updateState[T any](run *checkRun, change func(*history.State) T) (T, history.Outcome, error) {
	type updated struct {
		value   T
		outcome history.Outcome
	}
	u, err := bounded.Within(run.left(afterSaving), func() (u updated, _ error) {
		ctx, cancel := context.WithTimeout(context.Background(), run.left(afterLocking))
		defer cancel()
		u.outcome = run.store.Update(ctx, run.facts, func(state *history.State) { u.value = change(state) })
		run.store.SweepReaders()
		return u, nil
	})
	return u.value, u.outcome, err
}

// judgeAndSave comes to a verdict whatever becomes of the store.
func (run *checkRun) judgeAndSave(booting bool) verdict {
	judge := func(state *history.State) verdict { return run.judge(state, booting) }
	if run.store == "" {
		return judge(history.New())
	}
	v, outcome, err := updateState(run, judge)
	if err != nil {
		v, outcome = judge(history.New()), history.Outcome{File: run.store.File(), Unsaved: err}
	}
	obstacles := health.HistoryObstacles(outcome)
	health.Require(&obstacles, run.site.Required)
	v.Merge(obstacles)
	v.kept = outcome.Unsaved == nil && (outcome.Unread == nil || outcome.SetAside != "")
	v.Unanswered = v.Unanswered || run.c.Bool("accept") && !v.kept
	return v
}

func (run *checkRun) judge(state *history.State, booting bool) verdict {
	v, facts := verdict{state: state}, *run.facts // a copy, since a judge that was given up on may still be at work
	site := health.Site{Policy: run.site, History: state, Booting: booting}
	if run.past.readerStuck {
		v.Result = health.ReaderStuck(run.past.stuckFor)
	} else {
		state.Observe(&facts, history.Run{Now: time.Now(), Policy: run.site, Booting: booting, Overlapped: state.Writes != run.past.writes})
		state.Remind(&facts)
		v.Result = health.DiagnoseAt(site, &facts, facts.Adapters())
	}
	if run.c.Bool("accept") {
		before := v.Findings
		state.Accept(&facts, health.Faulty(&facts))
		state.Remind(&facts)
		v.Result = health.DiagnoseAt(site, &facts, facts.Adapters())
		v.accepted = slices.DeleteFunc(before, func(old finding.Finding) bool {
			return !old.Alarms() || slices.ContainsFunc(v.Findings, func(f finding.Finding) bool { return f.ID == old.ID && f.Subject == old.Subject })
		})
	}
	health.Require(&v.Result, run.site.Required)
	health.Track(state, &facts, v.Result)
	return v
}

func (run *checkRun) markTold() {
	if !slices.ContainsFunc(run.told, func(a history.Alarm) bool { return !a.Told || a.Cleared != nil }) {
		return
	}
	// If this fails, the news is told again, and the next run says why.
	_, _, _ = updateState(run, func(state *history.State) bool {
		state.MarkTold(run.told)
		return true
	})
}
