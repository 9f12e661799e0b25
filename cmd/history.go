package cmd

import (
	"time"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/host/health"
	"github.com/ibdoctor/ibdoctor/internal/host/history"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/store"
)

// historyTimeout is how long a command that only reads the history waits for its disk.
const historyTimeout = time.Second

// loadHistory returns check's history, updated in memory with the facts, and
// fills in what the facts lack from it. It writes nothing.
func (inv *invocation) loadHistory(c *cli.Context, site policy.Policy, facts *host.Facts) (health.Site, finding.Result) {
	known := health.Site{Policy: site}
	state, outcome := inv.store(c, site).Host(facts).Peek(historyTimeout)
	if root := inv.rootStoreFor(c, site); root != "" {
		var rootOutcome store.Outcome
		known.RootHistory, rootOutcome = root.Host(facts).Peek(historyTimeout)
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
	if own := inv.store(c, site); own == "" || own == store.Root || site.State != "" {
		return ""
	}
	return store.Root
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

// applyRootAccept applies root's --accept to a user's own history. A later fault still shows in root's history.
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
	}
	return store.Default()
}
