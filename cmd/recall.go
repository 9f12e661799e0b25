package cmd

import (
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/bounded"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/health"
	"github.com/ibdoctor/ibdoctor/internal/history"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/policy"
)

// recallPatience is how long a command that only reads the history waits for its disk.
const recallPatience = time.Second

// recall returns what check has learnt, brought up to date with the facts, and
// reminds the facts of it. It writes nothing.
func (inv *invocation) recall(c *cli.Context, site policy.Policy, facts *host.Facts) (*history.State, finding.Result) {
	found := recollection{state: history.New()}
	if store := inv.store(c, site); store != "" {
		seen := *facts // a copy, since work that is given up on may still read it
		inTime, err := bounded.Within(recallPatience, func() (recollection, error) { return peek(store, site.State == "", &seen), nil })
		if found.outcome = (history.Outcome{File: store.File(), Unread: err}); err == nil {
			found = inTime
		}
	}
	hasHistory := found.state.Last != nil
	if found.state.Observe(facts, history.Run{Now: time.Now(), Policy: site}); hasHistory {
		found.state.Remind(facts)
	}
	return found.state, health.HistoryObstacles(found.outcome)
}

type recollection struct {
	state   *history.State
	outcome history.Outcome
}

func peek(store history.Store, orRoots bool, facts *host.Facts) (found recollection) {
	if _, err := os.Stat(store.File()); errors.Is(err, fs.ErrNotExist) && orRoots {
		store = rootsStore // cron runs as root, and people often do not
	}
	found.state, found.outcome = store.Peek(facts)
	return found
}
