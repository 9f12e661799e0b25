package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/host/gather"
	"github.com/ibdoctor/ibdoctor/internal/host/paste"
	"github.com/ibdoctor/ibdoctor/internal/host/source"
	"github.com/ibdoctor/ibdoctor/internal/logs"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog/layers"
	"github.com/ibdoctor/ibdoctor/internal/logs/explain"
	"github.com/ibdoctor/ibdoctor/internal/logs/kmsg"
	"github.com/ibdoctor/ibdoctor/internal/sys/bounded"
	"github.com/ibdoctor/ibdoctor/internal/sys/patherr"
)

// from is the copy of a host to read, or empty for this machine.
func (inv *invocation) from(c *cli.Context) string { return cmp.Or(inv.demoHost, c.String("from")) }

// localName is this machine's name, unless the command is about another.
func (inv *invocation) localName(c *cli.Context) string {
	if inv.from(c) != "" {
		return ""
	}
	name, _ := os.Hostname() // the report does not need a name
	return name
}

func (inv *invocation) request(c *cli.Context, wants gather.Wants) source.Request {
	return source.Request{From: inv.from(c), Wants: wants, Deadline: c.Duration("deadline")}
}

// gather reads the host that the flags name.
func (inv *invocation) gather(c *cli.Context, wants gather.Wants) (*host.Facts, error) {
	saved, err := inv.read(c, inv.request(c, wants))
	if errors.Is(err, paste.ErrNothing) {
		err = fmt.Errorf("%w, or give this text to explain", err)
	}
	return saved.Facts, err
}

// read takes the kernel log from --log, if that is given.
func (inv *invocation) read(c *cli.Context, request source.Request) (source.Copy, error) {
	name := c.String("log")
	isNamed := name != "" && name != kmsg.Device
	switch {
	case !request.Wants.Log, !isNamed && request.From != "":
		return request.Read(c.Context)
	case !isNamed:
		return readWithKernelLog(c.Context, request)
	}
	var notALog error
	log, err := parseFile(name, func(r io.Reader) (logs.Log, error) {
		log, err := layers.Filter().ReadSaved(source.Describe(name), r)
		if errors.Is(err, logs.ErrNotALog) { // the host can still be checked
			notALog, err = err, nil
		}
		return log, err
	})
	if err != nil {
		return source.Copy{}, err
	}
	request.Wants.Log = false
	saved, err := request.Read(c.Context)
	if err != nil {
		return saved, err
	}
	facts := saved.Facts
	facts.Log = fact.From(log, notALog)
	if log.Lines == 0 && name == source.Stdin {
		facts.Log = fact.Missing[logs.Log](fact.Gap{Reason: fact.Failed, Detail: "nothing was piped in; dmesg prints nothing without root"})
	}
	return saved, nil
}

// readWithKernelLog reads this machine's log while the child reads sysfs. Hung firmware cannot block the log.
func readWithKernelLog(ctx context.Context, request source.Request) (source.Copy, error) {
	deadline, cancel := context.WithTimeout(ctx, request.Deadline)
	defer cancel()
	log := bounded.Begin(func() (logs.Log, error) {
		log, err := kmsg.Read(layers.Filter)
		if len(log.Records) > 0 {
			explain.PrepareFaults()
		}
		return log, err
	})
	request.Wants.Log = false
	saved, err := request.Read(ctx)
	if err != nil {
		return saved, err
	}
	if read, err := log.Await(deadline); errors.Is(err, bounded.ErrTimeout) { // the kernel logs faster than it is read
		saved.Facts.Log = fact.Missing[logs.Log](fact.Gap{Reason: fact.TimedOut})
	} else {
		saved.Facts.Log = fact.From(read, err)
	}
	return saved, nil
}

// gatherDevice also picks the adapters that the command's argument names.
func (inv *invocation) gatherDevice(c *cli.Context, wants gather.Wants) (*host.Facts, []host.Adapter, error) {
	if err := checkOneDevice(c); err != nil {
		return nil, nil, err
	}
	facts, err := inv.gather(c, wants)
	if err != nil {
		return nil, nil, err
	}
	chosen, err := selectDevice(c, facts)
	return facts, chosen, err
}

func checkOneDevice(c *cli.Context) error {
	if c.NArg() > 1 {
		return usageErrorf(c, "name one device, as in mlx5_0 or mlx5_0:1")
	}
	return nil
}

func selectDevice(c *cli.Context, facts *host.Facts) ([]host.Adapter, error) {
	return selectNamed(c, facts, c.Args().First())
}

func selectNamed(c *cli.Context, facts *host.Facts, name string) ([]host.Adapter, error) {
	chosen, err := facts.Select(name)
	if err != nil && !c.IsSet("from") {
		if _, statErr := os.Stat(name); statErr == nil {
			return nil, fmt.Errorf("%w. To read the file of that name, write --from before it", err)
		}
	}
	return chosen, err
}

// parseFile parses a file, or standard input, and adds its name to any error.
func parseFile[T any](name string, parse func(io.Reader) (T, error)) (parsed T, err error) {
	file, err := source.Open(name)
	if err == nil {
		defer file.Close()
		parsed, err = parse(file)
	}
	if err != nil {
		return parsed, cannotRead(name, err)
	}
	return parsed, nil
}

func cannotRead(name string, err error) error {
	return fmt.Errorf("cannot read %s: %w", source.Describe(name), patherr.Cause(err))
}
