package history

import (
	"cmp"
	"slices"
	"time"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/alarm"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/policy"
)

// A Run describes the check that read the facts.
type Run struct {
	Now     time.Time // used if the facts have no time
	Policy  policy.Policy
	Booting bool // the clock advances, but the baseline does not change
	// Overlapped is true if another run has written since this one began to read,
	// so that this run's facts may be older than the state.
	Overlapped bool
}

// Observe raises the baseline to the facts, and records what has happened since the last run.
func (s *State) Observe(facts *host.Facts, run Run) {
	if s.advance(facts, run) {
		s.recordBoot(facts)
	}
	s.Keep = Retention{max(s.Keep.Events, run.Policy.KeepEvents), max(s.Keep.Rises, run.Policy.KeepRises())}
	s.forgetBefore(s.Horizon(s.Keep.Events), s.Horizon(s.Keep.Rises))
	if run.Booting {
		return
	}

	now, before := facts.Identity, s.Machine
	s.Machine.Host, s.Machine.MachineID = cmp.Or(now.Host, before.Host), cmp.Or(now.MachineID, before.MachineID)
	s.Machine.ProductUUID = cmp.Or(now.ProductUUID, before.ProductUUID)
	s.Verbs = s.Verbs || facts.Verbs.Known()
	if log, ok := facts.Log.Get(); ok {
		s.observeLog(log, run)
	}
	match := s.MatchCards(facts.Adapters())
	var added []Card
	for _, a := range dataAdapters(facts) {
		card := match.Of(a)
		if card == nil && a.Function.Address == "" && guidOf(a) == 0 && len(a.Ports) == 0 {
			continue // nothing could be read from it
		} else if card == nil {
			added = append(added, Card{})
			card = &added[len(added)-1]
		}
		card.observe(a, s.Clock, run)
		if !facts.TimedOut { // a sum that lacks a hop would seem to rise at the next check
			card.Errors.observe(pcieErrors(facts.Path(a.Function)), s.Clock, run, false)
		}
	}
	s.Cards = append(s.Cards, added...)
}

func (s *State) recordBoot(facts *host.Facts) {
	for _, tally := range s.tallies() {
		tally.Booted = new(tally.At)
		if uptime, known := facts.Uptime.Get(); known {
			tally.Booted = new(s.Horizon(uptime))
		}
	}
	for _, card := range s.Cards { // the kernel keeps the PCIe counts, so they start from zero
		for name := range card.Errors.Values {
			card.Errors.Values[name] = 0
		}
	}
	s.Log = nil
	s.retrySMPs()
}

func (s *State) forgetBefore(limit, riseLimit time.Duration) {
	for i := range s.Cards {
		s.Cards[i].Changes = slices.DeleteFunc(s.Cards[i].Changes, func(c Change) bool { return c.At < limit })
		s.Cards[i].forgetBERBefore(limit)
	}
	for _, tally := range s.tallies() {
		tally.forgetBefore(riseLimit)
	}
	s.Log.settleBefore(limit)
	s.Alarms = slices.DeleteFunc(s.Alarms, func(a alarm.Alarm) bool {
		return a.Cleared != nil && *a.Cleared < limit && !a.Reported
	})
}

func (c *Card) record(change Change) {
	c.Changes = slices.DeleteFunc(c.Changes, func(old Change) bool { return old.Kind == change.Kind && old.Port == change.Port })
	c.Changes = append(c.Changes, change)
}

func (c *Card) observe(a host.Adapter, now time.Duration, run Run) {
	if differ(c.GUID, guidOf(a)) { // the slot keeps its baseline, but the errors were the old card's
		c.record(Change{Kind: Replaced, From: c.GUID.String(), To: guidOf(a).String(), At: now})
		for _, tally := range c.tallies() {
			*tally = Tally{}
		}
		for i := range c.Ports {
			c.Ports[i].Ends = [2]End{}
		}
	}
	chip, _ := a.Chip()
	c.Address, c.GUID, c.Seen = cmp.Or(a.Function.Address, c.Address), cmp.Or(guidOf(a), c.GUID), now
	c.Name, c.Model = cmp.Or(a.Device.Name, c.Name, a.Name()), cmp.Or(chip.Name, a.Device.HCAType.Or(""), c.Model)
	c.Software = a.Software()
	c.observeFlash(FlashOf(a), now)
	for _, port := range a.Ports {
		if port.Active() && c.Port(port.Number) == nil {
			c.Ports = append(c.Ports, Port{Number: port.Number})
			c.Unused = slices.DeleteFunc(c.Unused, func(number int) bool { return number == int(port.Number) })
		}
		if known := c.Port(port.Number); known != nil {
			c.observePort(known, port, now, run)
		}
	}
}

// FlashOf leaves out a placeholder, which must never be compared.
func FlashOf(a host.Adapter) (flash Flash) {
	if psid, err := firmware.ParsePSID(a.Device.BoardID.Or("")); err == nil && a.Mellanox() {
		flash.PSID = psid
	}
	if version, err := firmware.ParseVersion(a.Device.Firmware.Or("")); err == nil && version != (firmware.Version{}) {
		flash.Firmware = a.Device.Firmware.Or("")
	}
	return flash
}

// Compare orders two versions of one board's firmware. It is zero if either is unknown, or the boards differ.
func (f Flash) Compare(other Flash) int {
	ours, ourErr := firmware.ParseVersion(f.Firmware)
	theirs, theirErr := firmware.ParseVersion(other.Firmware)
	if ourErr != nil || theirErr != nil || differ(f.PSID, other.PSID) {
		return 0
	}
	return ours.Compare(theirs)
}

func (c *Card) observeFlash(flash Flash, now time.Duration) {
	c.Latest = Flash{cmp.Or(flash.PSID, c.Latest.PSID), cmp.Or(flash.Firmware, c.Latest.Firmware)}
	if flash.Compare(c.Baseline) > 0 {
		c.record(Change{Kind: Upgraded, From: c.Baseline.Firmware, To: flash.Firmware, At: now})
		c.Baseline.Firmware = flash.Firmware
	}
	c.Baseline = Flash{cmp.Or(c.Baseline.PSID, flash.PSID), cmp.Or(c.Baseline.Firmware, flash.Firmware)}
}

func (c *Card) observePort(known *Port, port host.Port, now time.Duration, run Run) {
	if port.InfiniBand() {
		known.observeBER(port, now, run)
	}
	known.Errors.observe(portValues(port), now, run, known.Down || port.Down())
	known.Down = port.Down()
	if !port.Active() || differ(known.LinkLayer, port.LinkLayer.Or("")) {
		return
	}
	known.Active, known.LinkLayer = now, cmp.Or(known.LinkLayer, port.LinkLayer.Or(""))
	if rate, _ := port.Rate.Get(); rate.Gbps > known.Rate.Gbps || rate.Gbps == known.Rate.Gbps && known.Rate.Speed.Below(rate.Speed) {
		known.Rate = rate
	}
	known.HadGID = known.HadGID || hasGID(port)
	known.observeSMPs(port.Subnet, run.Policy)
	if n, ok := port.Subnet.Neighbour.Get(); ok {
		known.Peer = Peer{n.Description.Or(""), n.GUID, n.Port, n.Type, n.Ports, n.DeviceID}
	}
	if probe, _ := port.Subnet.Probe.Get(); probe.ReportsState(ib.Master) && (!run.Overlapped || known.Master == 0) {
		master, _ := probe.Info.Get()
		if differ(known.Master, master.GUID) {
			c.record(Change{Kind: NewMaster, Port: port.Number, From: known.Master.String(), To: master.GUID.String(), At: now})
		}
		known.Master = master.GUID
	}
}

func hasGID(port host.Port) bool {
	_, usable := port.GIDs.Or(hw.GIDTable{}).Best()
	return usable
}

// pcieErrors sums the AER counts along a card's path, since errors are often counted at the port above it.
func pcieErrors(path []host.Function) map[string]uint64 {
	values := map[string]uint64{}
	for _, function := range path {
		if aer, ok := function.PCIe().Errors.Get(); ok {
			values[policy.CorrectablePCIe] += sum(aer.Correctable)
			values[policy.FatalPCIe] += sum(aer.Fatal)
		}
	}
	return values
}

func sum(counts hw.ErrorCounts) (total uint64) {
	for _, n := range counts {
		total += n
	}
	return total
}

// Accept makes the host's present state the baseline, and drops past events. For a faulty adapter
// or port it keeps the old baseline, so that a fault never becomes normal. The facts must have been observed.
func (s *State) Accept(facts *host.Facts, faulty func(subject string) bool, now time.Time) {
	s.Accepted, s.Lost = now, false
	for _, tally := range s.tallies() {
		tally.Accepted = tally.saturated()
	}
	s.forgetBefore(s.Clock+1, s.Clock+1)
	s.Track(nil, func(alarm.Alarm) bool { return true }) // the next verdict adds those that remain
	s.retrySMPs()
	s.Verbs = s.Verbs && !facts.Verbs.Lacks(fact.Absent)

	adapters := facts.Adapters()
	match := s.MatchCards(adapters)
	for _, a := range adapters {
		if card := match.Of(a); card != nil && !faulty(a.Name()) {
			card.accept(a, faulty)
		}
	}
	var kept []Card
	for i := range s.Cards {
		if card := &s.Cards[i]; !slices.Contains(match.Missing, card) || !match.ProvesAbsence(facts, card) {
			kept = append(kept, *card)
		}
	}
	s.Cards = kept
}

func (c *Card) accept(a host.Adapter, faulty func(subject string) bool) {
	c.Baseline = c.Latest
	if a.HasDevice() && !a.Device.Ports.Known() {
		return
	}
	c.Unused = nil
	for _, port := range a.Ports {
		if port.Down() && !faulty(port.Name) {
			c.Unused = append(c.Unused, int(port.Number))
		}
	}
	var kept []Port
	for _, known := range c.Ports {
		at := slices.IndexFunc(a.Ports, func(p host.Port) bool { return p.Number == known.Number })
		switch {
		case at < 0, a.Ports[at].Down() && !faulty(a.Ports[at].Name):
			continue
		case !faulty(a.Ports[at].Name) && a.Ports[at].State.Known():
			known.Rate, known.LinkLayer = a.Ports[at].Rate.Or(known.Rate), a.Ports[at].LinkLayer.Or(known.LinkLayer)
			known.AcceptedGbps, known.HadGID = known.Rate.Gbps, hasGID(a.Ports[at])
		}
		kept = append(kept, known)
	}
	c.Ports = kept
}
