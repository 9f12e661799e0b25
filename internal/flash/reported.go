package flash

import (
	"strings"

	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/hw"
)

// A Function is what another host's report says of one of its adapters.
type Function struct {
	Name                    string
	Address                 hw.PCIAddress
	Model, Driver, Revision string
	Board, Running          string
}

// ReportedCards is [Cards] for a host of which there is only a report.
func ReportedCards(functions []Function) []Card {
	var set cardSet
	for _, f := range functions {
		chip, known := firmware.ChipByName(f.Model)
		psid, _ := firmware.ParsePSID(f.Board) // empty if it is none
		mellanox := known || strings.Contains(f.Driver, "mlx") || strings.Contains(f.Driver, "mthca") || psid.Vendor() != ""
		if mellanox && !strings.HasSuffix(f.Model, " VF") {
			set.add(Card{
				Name: f.Name, Address: f.Address, Chip: chip, Revision: parseRevision(f.Revision),
				Board: f.Board, Running: f.Running, names: nonZero(f.Name, string(f.Address)),
			})
		}
	}
	return set.cards
}
