package cmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/alarm"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/host/health"
	"github.com/ibdoctor/ibdoctor/internal/host/history"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/render/text"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/store"
	fabrichistory "github.com/ibdoctor/ibdoctor/internal/subnet/history"
	"github.com/ibdoctor/ibdoctor/internal/subnet/link"
	"github.com/ibdoctor/ibdoctor/internal/sys/bounded"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

// How much of the deadline may have passed at the end of each step, in percent.
const (
	afterHistory = 25
	afterReading = 88
	afterInput   = 92
	afterLocking = 94
	afterSaving  = 100
)

// A checkRun is one check, which shares one deadline among its steps.
type checkRun struct {
	inv      *invocation
	c        *cli.Context
	site     policy.Policy
	store    store.Dir
	began    time.Time
	deadline time.Duration

	drainFile   drainFile
	previous    previousRun
	facts       *host.Facts
	rootHistory *history.State // only if this run keeps a user's own history
	reported    alarm.List
}

// previousRun is what a run learns from the store before it reads the host.
type previousRun struct {
	state       *history.State // nil if it could not be read
	stuckFor    time.Duration
	readerStuck bool
	readerLocks []*os.File
}

// A checkOutcome is what a check has found, and the state that it leaves.
type checkOutcome struct {
	finding.Result
	state    *history.State
	saved    bool // for the next run
	accepted []finding.Finding
}

func (run *checkRun) timeLeft(untilPercent time.Duration) time.Duration {
	return run.deadline/100*untilPercent - time.Since(run.began)
}

func (run *checkRun) report(view *text.View) (report.Report, error) {
	if run.store != "" {
		run.previous, _ = bounded.Within(run.timeLeft(afterHistory), run.readPrevious) // saving will time out too, and report it
	}
	if err := run.gather(); err != nil {
		return nil, err
	}
	booting := health.IsBooting(run.facts, run.site.BootGrace)
	switch {
	case run.c.Bool("accept") && booting:
		return nil, errors.New("nothing was accepted, because ports may still be coming up after boot; wait, or give --boot-grace 0")
	case run.c.Bool("accept") && (run.previous.readerStuck || run.facts.TimedOut):
		return nil, errors.New("nothing was accepted, because the host could not be read completely; run ibdoctor check to see why")
	}

	if root := run.inv.rootStoreFor(run.c, run.site); root != "" && !run.previous.readerStuck {
		run.rootHistory, _ = root.Host(run.facts).Peek(run.timeLeft(afterLocking)) // it may be unreadable
		observe(run.rootHistory, run.site, run.facts, booting)
	}
	v := run.diagnoseAndSave(booting)
	r := report.NewHost(report.New(run.c.Command.Name, run.facts.Name, run.decide(v.Result)), run.facts, run.facts.Adapters())
	if run.previous.readerStuck {
		r.Adapters = nil // unknown, which is not the same as none
	}
	if err := run.drainFile.update(r, max(run.timeLeft(afterSaving), minWriteTime)); err != nil {
		reason := "the drain reason could not be saved: " + err.Error()
		r.NotChecked = append(r.NotChecked, finding.NotChecked{ID: finding.CheckHistory, Reason: reason})
	}
	run.chooseSilence(&r.Envelope, view)
	switch {
	case run.c.Bool("accept"):
		addAccepted(&r.Envelope, view, v.accepted, v.saved, "host")
	case run.c.Bool("changes"):
		run.reported = v.state.Alarms
		keepChanges(&r.Envelope, view, changes{v.state.Alarms, health.Cleared(v.state, run.site.KeepEvents), health.IsTracked})
	}
	run.reportLostHistory(&r.Envelope, view)
	return r, nil
}

// hasNoDeadline is true for a saved host, which may be a large archive, unless a deadline is set.
func (run *checkRun) hasNoDeadline() bool { return run.inv.from(run.c) != "" && run.site.Deadline == 0 }

func (run *checkRun) readPrevious() (p previousRun, _ error) {
	p.state, _ = run.store.Host(nil).Read() // the update reports the error
	p.stuckFor, p.readerStuck = run.store.StuckReader()
	if p.readerStuck || run.hasNoDeadline() {
		return p, nil
	}
	if lock, err := run.store.NewReader(run.timeLeft(afterReading)); err == nil {
		p.readerLocks = []*os.File{lock}
	}
	return p, nil
}

func (run *checkRun) gather() error {
	if run.previous.readerStuck {
		run.facts = &host.Facts{Name: run.inv.localName(run.c)}
		return nil
	}
	request := run.inv.reportRequest(run.c, run.site, false)
	if run.previous.state != nil && !run.c.Bool("accept") {
		request.Wants.MKeyPorts, request.Wants.IgnoringEnds = run.previous.state.MKeyProtectedPorts(run.site), run.previous.state.IgnoringEnds()
		request.Wants.Modules = slices.ContainsFunc(run.previous.state.Alarms, func(a alarm.Alarm) bool { // or it would clear unread
			return a.Cleared == nil && (a.ID == link.ModuleOutOfRange.ID || a.ID == link.HighBER.ID && a.Severity != finding.Note)
		})
	}
	request.Deadline, request.Held = run.timeLeft(afterReading), run.previous.readerLocks
	read := func() (*host.Facts, error) {
		saved, err := run.inv.read(run.c, request)
		return saved.Facts, err
	}

	var err error
	if run.hasNoDeadline() {
		run.facts, err = read()
		run.began = time.Now()
	} else {
		run.facts, err = bounded.Within(run.timeLeft(afterInput), read)
	}
	if errors.Is(err, bounded.ErrTimeout) {
		err = fmt.Errorf("the input could not be read within the deadline of %s; allow more with --deadline", run.deadline)
	}
	for _, lock := range request.Held { // if no reader has taken it over
		lock.Close()
	}
	return err
}

// updateFile is [store.File.Update], within what is left of the deadline.
func updateFile[S any](run *checkRun, file store.File[S], change func(*S)) store.Outcome {
	outcome, err := bounded.Within(run.timeLeft(afterSaving), func() (store.Outcome, error) {
		ctx, cancel := context.WithTimeout(context.Background(), run.timeLeft(afterLocking))
		defer cancel()
		defer run.store.SweepReaders()
		return file.Update(ctx, change), nil
	})
	if err != nil {
		return store.Outcome{File: file.Path(), WriteErr: err}
	}
	return outcome
}

// updateOr diagnoses the stored state, or else the fallback. A slow disk must not prevent the verdict, or a drained node would be resumed.
func updateOr[S, V any](run *checkRun, file store.File[S], diagnose func(*S) V, fallback func() (_ *S, wasRead bool)) (V, store.Outcome) {
	var once sync.Once // the two calls share their facts
	var v V
	outcome := updateFile(run, file, func(state *S) { once.Do(func() { v = diagnose(state) }) })
	once.Do(func() {
		state, wasRead := fallback()
		if v = diagnose(state); !wasRead {
			outcome.ReadErr = bounded.ErrTimeout
		}
	})
	return v, outcome
}

// resultOf reports what went wrong with the history.
func (run *checkRun) resultOf(outcome store.Outcome) finding.Result {
	result := outcome.Result()
	if outcome.Unread() { // it may hold alarms that have not cleared
		result.NotChecked[0].Essential = true
	}
	if run.c.Bool("accept") && !outcome.Saved() {
		result.Fail(finding.CheckHistory, finding.Subject{}, "--accept needs a history that can be saved")
	}
	return result
}

// diagnoseAndSave reaches a verdict even if the store fails.
func (run *checkRun) diagnoseAndSave(booting bool) checkOutcome {
	diagnose := func(state *history.State) checkOutcome { return run.diagnose(state, booting) }
	if run.store == "" {
		return diagnose(history.New())
	}
	v, outcome := updateOr(run, run.store.Host(run.facts), diagnose, func() (*history.State, bool) {
		state := run.previous.state
		if state != nil && !state.IsForeign(run.facts) {
			return state, true
		}
		return history.New(), state != nil
	})
	v.Merge(run.resultOf(outcome))
	v.saved = outcome.Saved()
	return v
}

func (run *checkRun) diagnose(state *history.State, booting bool) checkOutcome {
	v, facts := checkOutcome{state: state}, *run.facts // a copy, since a call that timed out may still be running
	site := health.Site{Policy: run.site, History: state, RootHistory: run.rootHistory, Booting: booting, Unattended: true, Drains: run.drains()}
	if run.previous.readerStuck {
		health.RestoreDrains(state, site.Drains)
		v.Result = health.ReaderStuck(site, run.previous.stuckFor)
	} else {
		overlapped := run.previous.state == nil || run.previous.state.Writes != state.Writes
		state.Observe(&facts, history.Run{Now: time.Now(), Policy: run.site, Booting: booting, Overlapped: overlapped})
		state.FillLastSeen(&facts)
		applyRootAccept(site, &facts)
		health.RestoreDrains(state, site.Drains)
		v.Result = health.Diagnose(site, &facts, facts.Adapters())
	}
	if run.c.Bool("accept") {
		before := run.decide(v.Result)
		state.Accept(&facts, health.Faulty(run.site, &facts), time.Now())
		state.FillLastSeen(&facts)
		v.Result = health.Diagnose(site, &facts, facts.Adapters())
		v.accepted = noLongerRaised(before, v.Findings)
	}
	health.Track(site, &facts, run.decide(v.Result))
	return v
}

func (run *checkRun) decide(result finding.Result) verdict.Verdict {
	return verdict.Decide(health.HostQuestion, result, run.site)
}

// markReported may fail. The changes are then reported again, and the next run says why.
func (run *checkRun) markReported() {
	switch {
	case !run.reported.HasChanges():
	case run.c.Bool("fabric"):
		updateFile(run, run.store.Fabric(), func(state *fabrichistory.State) { state.Alarms.MarkReported(run.reported) })
	default:
		updateFile(run, run.store.Host(run.facts), func(state *history.State) { state.Alarms.MarkReported(run.reported) })
	}
}
