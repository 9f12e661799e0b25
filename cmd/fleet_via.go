package cmd

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/fleet/fanout"
	"github.com/ibdoctor/ibdoctor/internal/fleet/ingest"
	"github.com/ibdoctor/ibdoctor/internal/sys/interrupt"
	"github.com/ibdoctor/ibdoctor/internal/sys/patherr"
)

const (
	// fleetDeadline lets pdsh, which takes 32 hosts at a time, reach 9,000 at a second each.
	fleetDeadline = 5 * time.Minute
	// hostTimeout covers a slow login and check's own deadline.
	hostTimeout = 30 * time.Second
)

// collectVia runs the engine. Ctrl-C and the deadline end it, and are not errors.
func collectVia(c *cli.Context, reader *ingest.Reader, hosts []string) (fanout.FailureReason, error) {
	deadline := c.Duration("deadline")
	command := strings.TrimSpace(c.String("command"))
	job := fanout.Job{Hosts: hosts, Command: command + " --json", Timeout: min(hostTimeout, deadline/2)}
	engine, known := fanout.Named(c.String("via"))
	invalid := job.Validate()
	switch {
	case !known:
		return nil, usageErrorf(c, "there is no engine %q; --via takes %s", c.String("via"), fanout.Names())
	case hosts == nil:
		return nil, usageErrorf(c, "--via needs --hosts, as in --hosts 'node[001-100]'")
	case c.Args().Present():
		return nil, usageErrorf(c, "--via collects the reports, so it takes no file; --command says what runs on the hosts")
	case command == "":
		return nil, usageErrorf(c, "--command is empty")
	case invalid != nil:
		return nil, usageErrorf(c, "%w", invalid)
	}

	if c.IsSet("image") { // a typo in its name should not waste a run on every host
		_, err := os.Stat(c.String("image"))
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", c.String("image"), patherr.Cause(err))
		}
	}

	ctx, stop := interrupt.Context(c.Context)
	defer stop()
	ctx, cancel := context.WithTimeoutCause(ctx, deadline, fmt.Errorf("it did not respond within the --deadline of %s", deadline))
	defer cancel()
	return engine.Run(ctx, job, reader.Read)
}
