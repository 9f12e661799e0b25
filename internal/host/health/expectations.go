package health

import (
	"cmp"
	"slices"

	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/host/history"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// These set the host against what the site has said of it, and need no history.
var expectationRules = []rule{tooFewPorts, rateTooLow, partitionMissing, unexpectedPSID, firmwareTooOld}

// expectedLayer keeps a host's Ethernet ports from standing in for InfiniBand ones that it has lost.
func (p *pass) expectedLayer() ib.LinkLayer {
	wasInfiniBand := slices.ContainsFunc(p.History.Cards, func(c history.Card) bool {
		return slices.ContainsFunc(c.Ports, func(port history.Port) bool { return port.LinkLayer == ib.InfiniBand })
	})
	onlyEthernet := !wasInfiniBand && !p.anyPort(host.Port.InfiniBand) && p.anyPort(host.Port.Ethernet)
	if onlyEthernet {
		return cmp.Or(p.Policy.LinkLayer, ib.Ethernet)
	}
	return cmp.Or(p.Policy.LinkLayer, ib.InfiniBand)
}

func (p *pass) counts(a host.Adapter, port host.Port) bool {
	layer := p.expectedLayer()
	return a.Role == host.DataRole && !a.ManagementNIC && port.LinkLayer.Or(layer) == layer
}

var tooFewPorts = rule{
	finding.Register(finding.Kind{
		ID: "too-few-ports", Severity: finding.Critical, Affects: finding.Host,
		Needs: finding.CheckExpectations, Layer: finding.ServiceLayer,
		Title: "fewer ports have a link than are expected",
		Why:   "A card is missing, has no driver or speaks the other protocol, or a cable is out.",
		Fix:   []finding.Step{finding.Run("See which.", "sudo ibdoctor status")},
	}),
	func(p *pass) {
		want := p.Policy.Ports
		// A port that only lacks a manager counts, or a dead manager would drain every node that boots.
		var linked, down []string
		var elsewhere int
		open := !p.facts.DevicesListed() && (len(p.all) > 0 || !p.facts.FunctionCount.Known())
		for _, a := range p.all {
			if a.Role == host.DataRole && p.inOtherNamespace(a) {
				elsewhere++
			}
			open = open || a.Role == host.DataRole && a.HasDevice() && !a.Device.Ports.Known()
			for _, port := range a.Ports {
				switch {
				case !p.counts(a, port):
				case port.HasLink():
					linked = append(linked, port.Name)
				case port.Down():
					down = append(down, port.Name)
				default:
					open = true
				}
			}
		}
		expectsMore := p.Policy.LinkLayer != "" || len(p.Policy.Rates)+len(p.Policy.PSIDs)+len(p.Policy.Firmware)+len(p.Policy.PKeys) > 0
		if expectsMore && linked == nil && down == nil {
			want = max(want, 1) // to expect anything of a port is to expect one
		}
		switch f := p.rule.Saw("%s with a link, and %d expected", words.Count(len(linked), string(p.expectedLayer())+" port"), want); {
		case len(linked)+elsewhere >= want || !p.wholeHost():
		case p.Booting && (len(p.all) > 0 || open):
			p.stillBooting(finding.Subject{})
		case open:
			p.Fail(finding.CheckExpectations, finding.Subject{}, "too few ports are seen to have a link, but not all could be judged")
		case len(p.all) == 0:
			p.report(f.WithCauses(noAdapterCauses...).Saw("there is no adapter at all"))
		case down != nil:
			p.report(f.Saw("down: %s", words.Names(down, len(down), func(name string) string { return name })))
		default:
			p.report(f)
		}
	},
}

var rateTooLow = rule{
	finding.Register(finding.Kind{
		ID: "rate-too-low", Severity: finding.Critical, Affects: finding.Host,
		Needs: finding.CheckExpectations, Layer: finding.ServiceLayer,
		Title:  "the link is slower than is expected",
		Why:    linkDegraded.Why,
		Causes: []finding.Cause{BadContact, SlowCable},
	}),
	eachPort(func(p *pass, a host.Adapter, port host.Port) {
		want := policy.For(p.Policy.Rates, a.PortSubject(port))
		if want == nil || !p.counts(a, port) || !port.HasLink() {
			return
		}
		if rate, known := port.Rate.Get(); !known {
			p.Skip(finding.CheckExpectations, a.PortSubject(port), "its rate is unknown")
		} else if rate.Gbps < slices.Min(want) {
			p.report(p.rule.On(a.PortSubject(port)).Saw("it runs at %s, and at least %g Gb/s is expected", rate, slices.Min(want)))
		}
	}),
}

var partitionMissing = rule{
	finding.Register(finding.Kind{
		ID: "pkey-missing", Severity: finding.Critical, Affects: finding.Host,
		Needs: finding.CheckExpectations, Layer: finding.ServiceLayer,
		Title: "the port is not in a partition that is expected",
		Why:   "It cannot reach that partition's members, and its IPoIB interface there stays down.",
		Fix:   []finding.Step{finding.Run("Look for the port's GUID on the master's node. A replaced card has a new one.", "grep -i PORT_GUID /etc/opensm/partitions.conf /etc/rdma/partitions.conf")},
	}),
	eachInfiniBandPort(func(p *pass, a host.Adapter, port host.Port) {
		want := policy.For(p.Policy.PKeys, a.PortSubject(port))
		if want == nil || !port.HasLink() {
			return
		}
		if held, known := port.PKeys.Get(); !port.Active() {
			p.Skip(finding.CheckExpectations, a.PortSubject(port), "it has no partitions until a manager has configured it")
		} else if !known {
			p.Skip(finding.CheckExpectations, a.PortSubject(port), "its partition keys are unknown: "+port.PKeys.Gap().String())
		} else if lacking := host.MissingPKeys(want, held); len(lacking) > 0 {
			const mostShown = 8
			p.report(p.rule.On(a.PortSubject(port)).Saw("it lacks %s, and holds %s",
				words.Names(lacking, mostShown, ib.PKey.String), cmp.Or(words.Names(held, mostShown, ib.PKey.String), "none")))
		}
	}),
}

// eachFlash is for the cards that expectations are about. A function without a device shows no firmware.
func eachFlash(check func(*pass, host.Adapter, history.Flash)) func(*pass) {
	return eachAdapter(func(p *pass, a host.Adapter) {
		if slices.ContainsFunc(a.Ports, func(port host.Port) bool { return p.counts(a, port) }) {
			check(p, a, history.FlashOf(a))
		}
	})
}

var unexpectedPSID = rule{
	finding.Register(finding.Kind{
		ID: "psid-unexpected", Severity: finding.Warning, Affects: finding.Host,
		Needs: finding.CheckExpectations, Layer: finding.ServiceLayer,
		Title: "the PSID of the card is not one that is expected",
		Why:   psidChanged.Why,
		Fix:   []finding.Step{finding.Run("Compare its part number with that of the other cards: it is another model, or has another board's firmware.", "sudo ibdoctor status DEVICE_NAME")},
	}),
	eachFlash(func(p *pass, a host.Adapter, flash history.Flash) {
		switch want := policy.For(p.Policy.PSIDs, a.Subject()); {
		case want == nil, slices.Contains(want, flash.PSID):
		case flash.PSID == "":
			p.Skip(finding.CheckExpectations, a.Subject(), "it shows no PSID")
		default:
			p.report(p.rule.On(a.Subject()).Saw("it is %s, and not %s", flash.PSID, words.Names(want, len(want), func(psid firmware.PSID) string { return string(psid) })))
		}
	}),
}

var firmwareTooOld = rule{
	finding.Register(finding.Kind{
		ID: "firmware-unexpected", Severity: finding.Warning, Affects: finding.Host,
		Needs: finding.CheckExpectations, Layer: finding.ServiceLayer,
		Title: "the firmware is older than is expected",
		Why:   "It was left out of an update, or has not been reset since.",
		Fix:   []finding.Step{finding.Run("Check the image, burn it and reboot.", "ibdoctor fw-check IMAGE -d DEVICE_NAME")},
	}),
	eachFlash(func(p *pass, a host.Adapter, flash history.Flash) {
		want := policy.For(p.Policy.Firmware, a.Subject())
		if want == nil {
			return
		}
		// The first number names the chip, so only versions that share it can be compared.
		running, err := firmware.ParseVersion(flash.Firmware)
		want = slices.SortedFunc(slices.Values(want), firmware.Version.Compare) // of several for one chip, the oldest
		at := slices.IndexFunc(want, func(v firmware.Version) bool { return v.Major == running.Major })
		switch f := p.rule.On(a.Subject()); {
		case err != nil:
			p.Skip(finding.CheckExpectations, a.Subject(), "it shows no firmware version")
		case at < 0:
			f.Title = "the firmware is of another chip than is expected"
			f.Why, f.Fix = "The first number of a version names the chip.", []finding.Step{finding.Do("If the card belongs here, add a version for it to expect-firmware.")}
			p.report(f.Saw("it runs %s, and %s is expected", flash.Firmware, words.Names(want, len(want), firmware.Version.String)))
		case running.Compare(want[at]) < 0:
			p.report(f.Saw("it runs %s, and at least %s is expected", flash.Firmware, want[at]))
		}
	}),
}
