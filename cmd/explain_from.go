package cmd

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/host/gather"
	"github.com/ibdoctor/ibdoctor/internal/host/paste"
	"github.com/ibdoctor/ibdoctor/internal/host/source"
	"github.com/ibdoctor/ibdoctor/internal/input"
	"github.com/ibdoctor/ibdoctor/internal/logs/peers"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/subnet/cabling"
	"github.com/ibdoctor/ibdoctor/internal/subnet/files"
)

// A background is what --from and --state say of the host or the fabric that explain's files come from. Each part may be missing.
type background struct {
	facts    *host.Facts
	hostName string
	sweep    *peers.Sweep
}

func (inv *invocation) backgroundOfFiles(c *cli.Context, site site) (known background, err error) {
	var saved *subnet.Map
	ofDemo := inv.demoSweep(nil)
	if from := cmp.Or(ofDemo, inv.from(c)); ofDemo != "" || isDirectory(from) && !source.IsCopy(from) {
		if saved, _, err = readFabricFiles([]string{from}, &finding.Result{}); err != nil && !errors.Is(err, files.ErrNotOutputDirectory) {
			return known, err
		}
	}
	if inv.from(c) != "" && saved == nil {
		request := inv.request(c, gather.Wants{PCIe: true})
		request.ReadText = func(r io.Reader) (ofHost source.Copy, err error) {
			saved, ofHost, err = readFabricOrHost(r)
			return ofHost, err
		}
		known.facts, err = request.Gather(c.Context)
		if err != nil {
			return known, err
		}
	}
	if known.facts != nil {
		known.hostName = known.facts.Name
	}
	if saved != nil {
		file := c.String("from")
		if file == source.Stdin {
			file = ""
		}
		graphs := subnet.Graphs(saved.Subnets())
		for _, g := range graphs {
			g.Job = nil // the log has its own hosts
		}
		known.sweep = peers.NewSweep(file, graphs, cabling.Diagnose(graphs, nil, site.Policy, false).Findings)
	}
	if c.IsSet("state") {
		known.facts = cmp.Or(known.facts, &host.Facts{})
		inv.loadHistory(c, site.Policy, known.facts)
	}
	return known, nil
}

// readFabricOrHost takes a text that has a topology, a host's facts or both. It reads the text once, since that may be a pipe.
func readFabricOrHost(r io.Reader) (*subnet.Map, source.Copy, error) {
	var read textStart
	var set files.Set
	var saved *subnet.Map
	rest, mapErr := set.Add("the file", io.TeeReader(r, &read))
	if mapErr == nil {
		saved, mapErr = set.Join()
	}
	if mapErr == nil && len(bytes.TrimSpace(rest)) == 0 {
		return saved, source.Copy{}, nil
	}
	ofHost, hostErr := source.ReadText(io.MultiReader(&read.kept, r))
	switch {
	case mapErr == nil && hostErr == nil:
		return saved, ofHost, nil
	case mapErr == nil:
		return saved, source.Copy{}, nil
	case hostErr != nil && (rest == nil || hasTopology(rest)): // so it is a damaged fabric, and not a damaged host
		return nil, ofHost, mapErr
	case errors.Is(hostErr, paste.ErrNothing):
		return nil, ofHost, fmt.Errorf("%w, or give a sweep saved with ibdoctor fabric --json", hostErr)
	}
	return nil, ofHost, hostErr
}

// A textStart keeps just enough of a text to show that it is too long to be a host's.
type textStart struct{ kept bytes.Buffer }

func (t *textStart) Write(p []byte) (int, error) {
	if t.kept.Len() <= paste.Limit.Bytes {
		t.kept.Write(p)
	}
	return len(p), nil
}

func hasTopology(text []byte) bool {
	m, err := files.Recognise(text, &input.Claims{})
	return m != nil || err != nil
}
