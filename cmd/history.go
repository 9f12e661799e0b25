package cmd

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/host/health"
	"github.com/ibdoctor/ibdoctor/internal/host/history"
	"github.com/ibdoctor/ibdoctor/internal/host/history/store"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/sys/bounded"
)

const rootsStore = store.Dir("/var/lib/ibdoctor")

// recallPatience is how long a command that only reads the history waits for its disk.
const recallPatience = time.Second

// recall returns what check has learnt, brought up to date with the facts, and
// reminds the facts of it. It writes nothing.
func (inv *invocation) recall(c *cli.Context, site policy.Policy, facts *host.Facts) (health.Site, finding.Result) {
	known := health.Site{Policy: site}
	state, outcome := peek(inv.store(c, site), facts, recallPatience)
	if roots := inv.rootsStoreFor(c, site); roots != "" {
		var rootsOutcome store.Outcome
		known.RootHistory, rootsOutcome = peek(roots, facts, recallPatience)
		if state.Last == nil && outcome.ReadErr == nil {
			outcome = rootsOutcome
		}
	}
	known.History = state
	bringUpToDate(known.RootHistory, site, facts, false)
	bringUpToDate(state, site, facts, false)
	followRootsAccept(known, facts)
	return known, outcome.Result()
}

// rootsStoreFor returns root's store if this run keeps another: cron runs as root, and people often do not.
func (inv *invocation) rootsStoreFor(c *cli.Context, site policy.Policy) store.Dir {
	if own := inv.store(c, site); own == "" || own == rootsStore || site.State != "" {
		return ""
	}
	return rootsStore
}

// peek returns a new state if there is no store, or it cannot be read in time.
func peek(dir store.Dir, facts *host.Facts, timeout time.Duration) (*history.State, store.Outcome) {
	if dir == "" {
		return history.New(), store.Outcome{}
	}
	type peeked struct {
		state   *history.State
		outcome store.Outcome
	}
	seen := *facts // a copy, since work that is given up on may still read it
	found, err := bounded.Within(timeout, func() (p peeked, _ error) {
		p.state, p.outcome = dir.Peek(&seen)
		return p, nil
	})
	if err != nil {
		return history.New(), store.Outcome{File: dir.File(), ReadErr: err}
	}
	return found.state, found.outcome
}

// bringUpToDate lets a state that will not be saved observe the facts. The state may be nil.
func bringUpToDate(state *history.State, site policy.Policy, facts *host.Facts, booting bool) {
	if state == nil {
		return
	}
	hasHistory, now := state.Last != nil, time.Now()
	state.Observe(facts, history.Run{Now: now, Policy: site, Booting: booting, Overlapped: state.WrittenSince(facts, now)})
	if hasHistory {
		state.FillLastSeen(facts)
	}
}

// followRootsAccept applies root's --accept to a user's own history. A fault since then still shows in root's.
func followRootsAccept(known health.Site, facts *host.Facts) {
	if roots := known.RootHistory; roots != nil && roots.Accepted.After(known.History.Accepted) && !known.Booting && !facts.TimedOut {
		known.History.Accept(facts, health.Faulty(known.Policy, facts), roots.Accepted)
	}
}

// store is where this run's history is, or empty if it has none.
func (inv *invocation) store(c *cli.Context, site policy.Policy) store.Dir {
	switch {
	case site.NoHistory, inv.from(c) != "" && !c.IsSet("state"):
		return ""
	case site.State != "":
		return store.Dir(site.State)
	case os.Geteuid() == 0:
		return rootsStore
	}
	base := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(base) {
		home, err := os.UserHomeDir()
		if err != nil {
			return rootsStore // which can at least be read
		}
		base = filepath.Join(home, ".local/state")
	}
	// On a cluster, all nodes share one home directory.
	name, _ := os.Hostname()
	name, _, _ = strings.Cut(name, ".")
	return store.Dir(filepath.Join(base, "ibdoctor", filepath.Clean("/"+name)))
}
