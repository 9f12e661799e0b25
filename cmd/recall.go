package cmd

import (
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/health"
	"github.com/ibdoctor/ibdoctor/internal/history"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/policy"
)

// recallPatience is how long a command that only reads the history waits for its disk.
const recallPatience = time.Second

// sitePolicy is readPolicy for a command that someone may be running in an emergency:
// a mistake in a file that they did not name does not stop it.
func (inv *invocation) sitePolicy(c *cli.Context) (site policy.Policy, obstacles finding.Result, err error) {
	site, err = inv.readPolicy(c)
	if err != nil && !c.IsSet("config") && !isUsageError(err) {
		obstacles.Skip(health.CheckConfig, "", err.Error())
		err = nil
	}
	return site, obstacles, err
}

// recall returns what check has learnt, brought up to date with the facts, and
// reminds the facts of it. It writes nothing.
func (inv *invocation) recall(c *cli.Context, site policy.Policy, facts *host.Facts) (*history.State, finding.Result) {
	type recollection struct {
		state   *history.State
		outcome history.Outcome
	}
	store, seen := inv.store(c, site), *facts
	found := recollection{state: history.New()}
	if store != "" {
		var inTime bool
		found, inTime = within(time.Now().Add(recallPatience), func() (r recollection) {
			from := store
			if _, err := os.Stat(store.File()); errors.Is(err, fs.ErrNotExist) && site.State == "" {
				from = rootsStore // cron runs as root, and people often do not
			}
			r.state, r.outcome = from.Peek(&seen)
			return r
		})
		if !inTime {
			found = recollection{history.New(), history.Outcome{File: store.File(), Unread: errDiskTooSlow}}
		}
	}
	hasHistory := found.state.Last != nil
	if found.state.Observe(facts, history.Run{Now: time.Now(), KeepEvents: site.KeepEvents}); hasHistory {
		found.state.Remind(facts)
	}
	return found.state, health.HistoryObstacles(found.outcome)
}

// remind is recall for a command to which history is only a further clue.
func (inv *invocation) remind(c *cli.Context, facts *host.Facts) {
	site, _ := inv.readPolicy(c) // check and status tell of a mistake in it
	inv.recall(c, site, facts)
}

var errDiskTooSlow = errors.New("its file system did not answer in time")

// within gives up on work that is not done in time, and leaves it to itself.
func within[T any](deadline time.Time, work func() T) (result T, inTime bool) {
	type outcome struct {
		value T
		crash any
	}
	done := make(chan outcome, 1)
	go func() {
		var o outcome
		defer func() {
			o.crash = recover() // only the main goroutine turns a crash into exit code 3
			done <- o
		}()
		o.value = work()
	}()
	select {
	case o := <-done:
		if o.crash != nil {
			panic(o.crash)
		}
		return o.value, true
	case <-time.After(time.Until(deadline)):
		return result, false
	}
}
