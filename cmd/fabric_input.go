package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/recognise"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/subnet/cabling"
	"github.com/ibdoctor/ibdoctor/internal/subnet/discover"
	"github.com/ibdoctor/ibdoctor/internal/subnet/files"
	"github.com/ibdoctor/ibdoctor/internal/subnet/history"
)

// defaultNameMap is where infiniband-diags looks.
const defaultNameMap = "/etc/rdma/ib-node-name-map"

// A survey is the subnets that a run has swept or read.
type survey struct {
	graphs []*subnet.Graph
	// other lists what was not checked, and what the rest of a file shows. Without graphs, it says why there are none.
	other    finding.Result
	moment   history.Moment
	isFile   bool
	savedJob *subnet.Job // the --hosts with which the file was saved
}

// A surveyRequest says how to get a survey.
type surveyRequest struct {
	site     policy.Policy
	names    subnet.Names
	expected []*subnet.Graph // the baselines
	deadline time.Duration
	sweeper  *discover.Sweeper
	through  string // the DEVICE[:PORT] from which to sweep; empty for all
}

func (inv *invocation) survey(c *cli.Context, request surveyRequest) (survey, error) {
	read := inv.sweep
	if inv.from(c) != "" {
		read = inv.savedFabric
	}
	maps, s, err := read(c, request)
	for _, m := range maps {
		if m.Job != nil {
			s.savedJob, m.Job = m.Job, nil
		}
		m.Others = nil // the report lists them again
		m.Rename(request.names)
	}
	s.graphs = subnet.Graphs(maps)
	return s, err
}

// with adds the rest of a survey to a diagnosis of its subnets.
func (s survey) with(d cabling.Diagnosis) finding.Result {
	other := s.other
	other.Findings = recognise.Unreported(other.Findings, d.Findings)
	d.Merge(other)
	return d.Result
}

// savedFabric returns no map if the files show only other faults.
func (inv *invocation) savedFabric(c *cli.Context, request surveyRequest) ([]*subnet.Map, survey, error) {
	names := inv.line.fromFiles(c)
	if inv.demoHost != "" {
		names = []string{inv.demoSweep(request.sweeper)}
		if names[0] == "" {
			return nil, survey{}, usageErrorf(c, "this demo has no fabric; try ibdoctor demo gpu-cluster")
		}
	}
	s := survey{moment: history.Moment{Time: time.Now()}, isFile: true}
	m, rest, err := readFabricFiles(names, &s.other)
	if err == nil {
		if m.IsDated() {
			s.moment.Time = m.Sweep.Time
		}
		s.other.Findings = otherFindings(rest, request.site, nil)
		return m.Subnets(), s, nil
	}
	if result, found := insteadOfError(rest, request.site, finding.CheckFabric, err); found {
		s.other = result
		return nil, s, nil
	}
	return nil, s, err
}

// readBaselines returns one for each subnet of the file, and none if no file is named.
func readBaselines(name string, names subnet.Names) (baselines []*subnet.Graph, err error) {
	if name == "" {
		return nil, nil
	}
	chosen, err := filesOf(name)
	if err != nil {
		return nil, err
	}
	saved, err := parseFile(chosen.Topology, files.Read)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; save a baseline first, with ibdoctor fabric --json -o %s", err, finding.Quote(name))
	} else if err != nil {
		return nil, err
	}
	saved.Rename(names)
	for _, m := range saved.Subnets() {
		baselines = append(baselines, subnet.NewGraph(m.AsBaseline()))
	}
	return baselines, nil
}

var errGUIDsDiffer = errors.New("ibnetdiscover -p and iblinkinfo name HCAs by their port GUIDs, and the other file does not; save both in one form")

// namedAlike returns the baselines with their HCAs identified as in the graphs.
func namedAlike(graphs, baselines []*subnet.Graph) (alike []*subnet.Graph, _ error) {
	if checkGUIDs(graphs, baselines) == nil {
		return baselines, nil
	}
	var maps []*subnet.Map
	for _, g := range graphs {
		maps = append(maps, g.Map)
	}
	now := subnet.Union(maps)
	now.ByPortGUID = graphs[0].ByPortGUID
	for _, baseline := range baselines {
		m, ok := baseline.NamedLike(now)
		if !ok {
			return nil, errGUIDsDiffer
		}
		alike = append(alike, subnet.NewGraph(m))
	}
	return alike, nil
}

// checkGUIDs refuses to compare maps that identify their HCAs in different ways.
func checkGUIDs(graphs, baselines []*subnet.Graph) error {
	if len(graphs) > 0 && len(baselines) > 0 && graphs[0].ByPortGUID != baselines[0].ByPortGUID {
		return errGUIDsDiffer
	}
	return nil
}

// readNames reads this machine's default file only for a live sweep.
func (inv *invocation) readNames(c *cli.Context) (subnet.Names, error) {
	name := c.String("node-name-map")
	if name == "" && inv.from(c) != "" {
		return nil, nil
	}
	names, err := parseFile(cmp.Or(name, defaultNameMap), files.ReadNames)
	if name == "" && errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return names, err
}

// watch judges a survey by a history, and updates that. overlapped is true if another check has done so since the sweep began.
func (s survey) watch(state *history.State, site policy.Policy, overlapped, wholeHost bool) (cabling.Diagnosis, history.Run) {
	isOldFile := s.isFile && s.moment.Time.Before(state.Last.Time)
	run := history.Run{Moment: s.moment, Policy: site, Stale: overlapped || isOldFile}
	d := cabling.Watch(state, s.graphs, run, wholeHost)
	if isOldFile {
		d.Skip(finding.CheckHistory, finding.Subject{}, "the file is older than the last check, so its counters are not compared")
	}
	return d, run
}
