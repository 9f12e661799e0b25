// Package history is what earlier checks saw of a host: its baseline, and recent events. It does no I/O, and gives no verdict.
//
// The baseline only improves, so a loss is reported until it is repaired or accepted. Events age out.
package history

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/alarm"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
)

// format is the version of the file. Within one, keys may be added but never changed.
const format = 1

// A State is all that is stored about one host.
type State struct {
	Format  int           `json:"ibdoctor_state"`
	Writes  uint64        `json:"writes"` // tells a run whether another has overlapped it
	Machine host.Identity `json:"machine,omitzero"`
	// Clock is the time since the first check, and all stored times are readings of it. It advances
	// with the uptime, so that setting the date neither ages an event nor distorts a rate.
	Clock time.Duration `json:"clock"`
	Last  *moment       `json:"last,omitempty"` // nil until the first run

	Cards  []Card       `json:"cards,omitempty"`
	Verbs  bool         `json:"verbs,omitempty"` // ib_uverbs has been seen loaded
	Log    *logPosition `json:"log,omitempty"`   // nil if no log has been read since boot
	Alarms alarm.List   `json:"alarms,omitempty"`

	// Keep is the longest that any caller keeps events, so that none erases another's.
	Keep Retention `json:"keep,omitzero"`
	// Accepted is when someone last accepted the host, here or in root's history.
	Accepted time.Time `json:"accepted,omitzero"`
	// Lost is true if this history replaces a damaged one, and has not been accepted.
	Lost bool `json:"lost,omitempty"`
}

// A Retention is how long events are reported, and how long a counter's growth counts towards a limit.
type Retention struct {
	Events time.Duration `json:"events"`
	Rises  time.Duration `json:"rises"`
}

// New returns the state of a host that has never been checked.
func New() *State { return &State{Format: format} }

// A Card is an adapter that carries the host's traffic.
type Card struct {
	Address  hw.PCIAddress `json:"pci,omitempty"`
	GUID     ib.GUID       `json:"guid,omitempty"`
	Name     string        `json:"name"` // for display only, since it may change at any boot
	Model    string        `json:"model,omitempty"`
	Software bool          `json:"software,omitempty"`
	Seen     time.Duration `json:"seen"`

	Baseline Flash `json:"baseline,omitzero"`
	Latest   Flash `json:"latest,omitzero"` // as last seen, since a dead card no longer reports it

	Ports   []Port   `json:"ports,omitempty"`
	Unused  []int    `json:"unused,omitempty"` // the ports that were accepted as down
	Errors  Tally    `json:"errors,omitzero"`  // of its PCIe path
	Changes []Change `json:"changes,omitempty"`
}

// A Flash is the PSID and firmware version of a card. Either is empty if it was unknown.
type Flash struct {
	PSID     firmware.PSID `json:"psid,omitempty"`
	Firmware string        `json:"firmware,omitempty"`
}

// A Port is a port that has been Active.
type Port struct {
	Number    uint8         `json:"number"`
	LinkLayer ib.LinkLayer  `json:"link_layer,omitempty"`
	Rate      ib.Rate       `json:"rate,omitzero"`     // the best
	Active    time.Duration `json:"active"`            // when it was last Active
	Down      bool          `json:"down,omitempty"`    // at the last check
	HadGID    bool          `json:"had_gid,omitempty"` // it is a RoCE port, and has had an address
	Peer      Peer          `json:"peer,omitzero"`
	Master    ib.GUID       `json:"master,omitempty"`
	Errors    Tally         `json:"errors,omitzero"`

	// Ends are the port itself and its link partner.
	Ends [2]End `json:"ends,omitzero"`

	AcceptedGbps float64 `json:"accepted_gbps,omitempty"`
	Dropped      KeyUse  `json:"smps_dropped,omitempty"`
}

// A Peer is the link partner, which cannot be queried once the port is down.
type Peer struct {
	Description string  `json:"description,omitempty"`
	GUID        ib.GUID `json:"guid"`
	Port        uint8   `json:"port"`

	// These give the port's name on the front panel.
	Type     ib.NodeType `json:"type,omitempty"`
	Ports    uint8       `json:"ports,omitempty"`
	DeviceID uint16      `json:"device_id,omitempty"`
}

// Neighbour returns the link partner as it was last seen.
func (p Peer) Neighbour() subnet.Neighbour {
	return subnet.Neighbour{
		GUID: p.GUID, Type: p.Type, Port: p.Port, Ports: p.Ports, DeviceID: p.DeviceID, Description: fact.Known(p.Description),
	}
}

// A ChangeKind is a change that is not a fault, and becomes the baseline at once.
type ChangeKind string

// The kinds of change.
const (
	Upgraded  ChangeKind = "firmware"
	Replaced  ChangeKind = "guid"
	NewMaster ChangeKind = "master"
)

// A Change is the latest of its kind to a card, or to one of its ports.
type Change struct {
	Kind ChangeKind    `json:"kind"`
	Port uint8         `json:"port,omitempty"`
	From string        `json:"from"`
	To   string        `json:"to"`
	At   time.Duration `json:"at"`
}

// Port returns nil if the port has never been Active. A nil card has no ports.
func (c *Card) Port(number uint8) *Port {
	if c == nil {
		return nil
	}
	if at := slices.IndexFunc(c.Ports, func(p Port) bool { return p.Number == number }); at >= 0 {
		return &c.Ports[at]
	}
	return nil
}

// Horizon is the time of the oldest event that a caller keeps.
func (s *State) Horizon(keep time.Duration) time.Duration { return s.Clock - keep }

// Since is how long ago something was.
func (s *State) Since(then time.Duration) time.Duration { return max(s.Clock-then, 0) }

func (s *State) tallies() (all []*Tally) {
	for i := range s.Cards {
		all = append(all, s.Cards[i].tallies()...)
	}
	return all
}

func (c *Card) tallies() []*Tally {
	all := []*Tally{&c.Errors}
	for i := range c.Ports {
		all = append(all, &c.Ports[i].Errors)
	}
	return all
}

const maxCardsAndPorts = 2 * host.MaxAdapters

// ErrDamaged means that the content is not a state. After any other error it may be a valid one.
var ErrDamaged = errors.New("it is damaged")

// Decode reads a stored state.
func Decode(content []byte) (*State, error) {
	// Read the version first: a newer format may change the type of any other key.
	var head struct {
		Format int `json:"ibdoctor_state"`
	}
	err := json.Unmarshal(content, &head)
	if err == nil && head.Format > format {
		return nil, fmt.Errorf("a newer ibdoctor wrote it, in format %d", head.Format)
	}
	if err != nil || head.Format != format || host.JSONLimit.CheckJSON(content) != nil {
		return nil, ErrDamaged
	}
	var state State
	if json.Unmarshal(content, &state) != nil || state.exceedsLimits() {
		return nil, ErrDamaged
	}
	return &state, nil
}

// exceedsLimits reports whether a list is longer than any run leaves it. The rules search these lists linearly.
func (s *State) exceedsLimits() bool {
	tallies := s.tallies() // of each card and each port
	return len(tallies) > maxCardsAndPorts || len(s.Alarms) > maxAlarms || s.Log != nil && len(s.Log.Fresh) > maxMarks ||
		slices.ContainsFunc(tallies, (*Tally).exceedsLimits)
}
