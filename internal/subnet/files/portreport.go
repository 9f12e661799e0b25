package files

import (
	"errors"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/input"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
)

// A line of ibnetdiscover -p starts with a port and its rate. If that has a cable, the far port and both names follow.
// Some editors turn the hyphens into dashes.
var (
	reportedPort  = lazy.Compile(`^(SW|CA|RT) (\d+) (\d+) 0x([[:xdigit:]]{16}) (\d+)x (\S+) [-–—] `)
	reportedCable = lazy.Compile(`^(SW|CA|RT) (\d+) (\d+) 0x([[:xdigit:]]{16}) \( '(.*)' [-–—] '(.*)' \)$`)
)

var kindsByInitials = map[string]subnet.Kind{"SW": subnet.Switch, "CA": subnet.Adapter, "RT": subnet.Router}

func init() { addFormat(format{Detect: isPortReport, Parse: parsePortReport}) }

func isPortReport(text []byte) bool { return anyLine(text, reportedPort().MatchString) }

// parsePortReport reads the output of ibnetdiscover -p.
func parsePortReport(text []byte) (*subnet.Map, error) {
	m, cables, guids := &subnet.Map{ByPortGUID: true}, newCableList(), map[ib.GUID]bool{}
	// endOf takes a port's node type, LID, number and GUID, and adds its node if that is new.
	endOf := func(fields []string, description string) subnet.End {
		n := subnet.Node{GUID: hex(fields[3]), Kind: kindsByInitials[fields[0]], Description: description}
		end := subnet.End{PortID: subnet.PortID{GUID: n.GUID, Port: uint8(decimal(fields[2], 8))}}
		end.Address = subnet.Address{PortGUID: n.GUID, LID: ib.LID(decimal(fields[1], 16))}
		if n.Kind == subnet.Switch {
			n.Address, end.Address = end.Address, subnet.Address{}
		}
		if !guids[n.GUID] {
			guids[n.GUID] = true
			m.Nodes = append(m.Nodes, n)
		}
		return end
	}
	err := eachLine(text, func(line string) error {
		line = input.Clean(line)
		near := reportedPort().FindStringSubmatch(line)
		if near == nil {
			return nil
		}
		far := reportedCable().FindStringSubmatch(line[len(near[0]):])
		if far == nil {
			return errors.New("the cable line is incomplete; " + saveAgain)
		}
		if !cables.add(listedEnd{End: endOf(near[1:5], far[5]), far: endOf(far[1:5], far[6]).PortID, rate: rateOf(near[5], near[6])}) {
			return errors.New("this port is listed twice; give one run of ibnetdiscover")
		}
		return checkSize(len(m.Nodes), len(cables.ends)/2)
	})
	m.Links = cables.links()
	return m, err
}
