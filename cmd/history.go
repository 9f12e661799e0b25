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

const rootStore = store.Dir("/var/lib/ibdoctor")

// historyTimeout is how long a command that only reads the history waits for its disk.
const historyTimeout = time.Second

// loadHistory returns check's history, updated in memory with the facts, and
// fills in what the facts lack from it. It writes nothing.
func (inv *invocation) loadHistory(c *cli.Context, site policy.Policy, facts *host.Facts) (health.Site, finding.Result) {
	known := health.Site{Policy: site}
	state, outcome := readHistory(inv.store(c, site), facts, historyTimeout)
	if root := inv.rootStoreFor(c, site); root != "" {
		var rootOutcome store.Outcome
		known.RootHistory, rootOutcome = readHistory(root, facts, historyTimeout)
		if state.Last == nil && outcome.ReadErr == nil {
			outcome = rootOutcome
		}
	}
	known.History = state
	observe(known.RootHistory, site, facts, false)
	observe(state, site, facts, false)
	applyRootAccept(known, facts)
	return known, outcome.Result()
}

// rootStoreFor returns root's store if this run uses another: cron runs as root, and people often do not.
func (inv *invocation) rootStoreFor(c *cli.Context, site policy.Policy) store.Dir {
	if own := inv.store(c, site); own == "" || own == rootStore || site.State != "" {
		return ""
	}
	return rootStore
}

// readHistory returns a new state if there is no store, or it cannot be read in time.
func readHistory(dir store.Dir, facts *host.Facts, timeout time.Duration) (*history.State, store.Outcome) {
	if dir == "" {
		return history.New(), store.Outcome{}
	}
	type peeked struct {
		state   *history.State
		outcome store.Outcome
	}
	seen := *facts // a copy, since a call that timed out may still read it
	found, err := bounded.Within(timeout, func() (p peeked, _ error) {
		p.state, p.outcome = dir.Peek(&seen)
		return p, nil
	})
	if err != nil {
		return history.New(), store.Outcome{File: dir.File(), ReadErr: err}
	}
	return found.state, found.outcome
}

// observe updates a state that will not be saved. The state may be nil.
func observe(state *history.State, site policy.Policy, facts *host.Facts, booting bool) {
	if state == nil {
		return
	}
	hasHistory, now := state.Last != nil, time.Now()
	state.Observe(facts, history.Run{Now: now, Policy: site, Booting: booting, Overlapped: state.WrittenSince(facts, now)})
	if hasHistory {
		state.FillLastSeen(facts)
	}
}

// applyRootAccept applies root's --accept to a user's own history. A fault since then still shows in root's.
func applyRootAccept(known health.Site, facts *host.Facts) {
	root := known.RootHistory
	if root != nil && root.Accepted.After(known.History.Accepted) && !known.Booting && !facts.TimedOut {
		known.History.Accept(facts, health.Faulty(known.Policy, facts), root.Accepted)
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
		return rootStore
	}
	base := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(base) {
		home, err := os.UserHomeDir()
		if err != nil {
			return rootStore // which can at least be read
		}
		base = filepath.Join(home, ".local/state")
	}
	// On a cluster, all nodes share one home directory.
	name, _ := os.Hostname()
	name, _, _ = strings.Cut(name, ".")
	return store.Dir(filepath.Join(base, "ibdoctor", filepath.Clean("/"+name)))
}
