package cabling

import (
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/group"
	"github.com/ibdoctor/ibdoctor/internal/hostlist"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/subnet/routing"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

var hostsNotFound = finding.Register(finding.Kind{
	ID: "hosts-not-found", Severity: finding.Warning, Affects: finding.Subnet, Needs: finding.CheckFabric,
	Title: "some of the hosts are not on the fabric",
	Why:   "Their cables were not checked. A host is known by the first word of its HCAs' descriptions.",
	Causes: []finding.Cause{
		{Text: "They are down, or their ports are.", Test: finding.Run("Run this on them.", "sudo ibdoctor")},
		{
			Text: "Their HCAs have the factory's description, or another name.",
			Test: finding.Do("Start rdma-ndd on them, or name their GUIDs in a file for --node-name-map."),
		},
	},
})

// concernsJob is true of all findings if there is no job.
func (p *pass) concernsJob(f finding.Finding) bool {
	return p.jobPorts == nil || len(f.At) == 0 || f.ID == subnetSplit.ID ||
		slices.ContainsFunc(f.At, func(place finding.Place) bool { return p.jobPorts[subnet.PortID(place)] }) ||
		slices.ContainsFunc(p.hostsOf(f), func(host string) bool { return p.jobHosts[host] })
}

// hostsOf lists the short names of what a finding is about, and of the hosts that it cuts off.
func (p *pass) hostsOf(f finding.Finding) (hosts []string) {
	for _, alias := range f.Subject.Aliases {
		hosts = append(hosts, hostlist.ShortName(alias.Name))
	}
	for i := 0; i < len(f.At) && f.At[i].Port == 0; i++ {
		hosts = append(hosts, p.hostsBehind[f.At[i].GUID]...)
	}
	return hosts
}

func (p *pass) indexJob() {
	p.jobPorts, p.jobHosts = p.JobPorts(), map[string]bool{}
	for i := 0; p.Job != nil && i < len(p.Job.Hosts); i++ {
		p.jobHosts[hostlist.ShortName(p.Job.Hosts[i])] = true
	}
}

// inQuestion returns the cables and the nodes that are judged.
func (p *pass) inQuestion() ([]*subnet.Link, []subnet.Node) {
	links := p.linksWhere(func(l *subnet.Link) bool { return p.jobPorts == nil || p.jobPorts[l.A.PortID] })
	if p.jobPorts == nil {
		return links, p.Nodes
	}
	return links, slices.DeleteFunc(slices.Clone(p.Nodes), func(n subnet.Node) bool { return !p.jobPorts[subnet.PortID{GUID: n.GUID}] })
}

// judgeJobsHosts leaves out the hosts that are expected to be down, and those that another finding is about.
func (d *Diagnosis) judgeJobsHosts() {
	first := d.passes[0]
	if first.Job == nil {
		return
	}
	devices, explained := map[string][]string{}, map[string]bool{}
	for _, p := range d.passes {
		for host, nodes := range p.HCAsOfHosts(first.Job.Hosts) {
			for _, n := range nodes {
				devices[host] = append(devices[host], n.Device)
			}
			slices.Sort(devices[host])
		}
		for _, f := range d.Findings {
			for _, host := range p.hostsOf(f) {
				explained[host] = explained[host] || f.Alarms() && (f.Kind().Needs == checkChanges || f.ID == neighbourSilent.ID)
			}
		}
	}
	first.Job.NotFound = slices.DeleteFunc(slices.Clone(first.Job.Hosts), func(host string) bool { return devices[host] != nil })
	open := slices.DeleteFunc(slices.Clone(first.Job.Hosts), func(host string) bool {
		return explained[hostlist.ShortName(host)] || first.policy.ExpectDown.Has(host)
	})
	if missing := slices.DeleteFunc(slices.Clone(open), func(host string) bool { return devices[host] != nil }); len(missing) > 0 {
		f := hostsNotFound.On(subjectOfHosts(missing)).Saw("not found: %d of %s", len(missing), words.Count(len(first.Job.Hosts), "host"))
		if len(missing) == len(first.Job.Hosts) {
			f.Title = "none of the hosts is on the fabric"
		}
		d.Report(f)
	}
	if len(devices) == 0 {
		d.Fail(finding.CheckFabric, finding.Subject{}, "none of the hosts was found, so no cable was judged")
	}
	d.reportMissingRails(open, devices)
}

func subjectOfHosts(hosts []string) finding.Subject {
	const maxBytes = 400
	subject := finding.Named(words.Clip(hostlist.Fold(hosts).Hosts, maxBytes))
	if len(hosts) == 1 { // ignoring one host must not hide the others
		subject.Aliases = []finding.Alias{{Name: hosts[0]}}
	}
	return subject
}

// reportMissingRails compares each host with the fullest set of devices that at least half of them have.
func (d *Diagnosis) reportMissingRails(hosts []string, devices map[string][]string) {
	var usual []string
	kinds := group.By(slices.DeleteFunc(hosts, func(host string) bool { return devices[host] == nil }), func(host string) string {
		return strings.Join(devices[host], " ")
	})
	for _, same := range kinds {
		if own := devices[same[0]]; 2*len(same) >= len(devices) && len(own) > len(usual) {
			usual = own
		}
	}
	for _, same := range kinds {
		own := devices[same[0]]
		lacking := slices.DeleteFunc(slices.Clone(usual), func(device string) bool { return slices.Contains(own, device) })
		if len(own) >= routing.MinRails && len(lacking) > 0 && len(own)+len(lacking) == len(usual) {
			f := routing.RailMissing.On(subjectOfHosts(same))
			d.Report(f.Saw("the fabric has %d of the usual %d HCAs, and lacks %s", len(own), len(usual), words.Series(lacking, "and")))
		}
	}
}
