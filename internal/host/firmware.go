package host

import (
	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/ib"
)

// A FirmwareQuery is what mstflint, mlxfwmanager, ethtool or devlink has printed for
// one card. Its texts are as printed, and empty where the tool printed nothing.
type FirmwareQuery struct {
	Device   string        `json:"device,omitempty"` // as the tool was given it, or named it
	Address  hw.PCIAddress `json:"address,omitempty"`
	DeviceID uint16        `json:"device_id,omitempty"`
	Chip     string        `json:"chip,omitempty"`
	Revision string        `json:"revision,omitempty"`

	PSID         string `json:"psid,omitempty"`
	OriginalPSID string `json:"original_psid,omitempty"`
	PartNumber   string `json:"part_number,omitempty"`
	Running      string `json:"running,omitempty"`
	Stored       string `json:"stored,omitempty"` // the version on the flash

	GUID            fact.Of[ib.GUID] `json:"guid,omitzero"`
	Security        string           `json:"security,omitempty"`
	SecurityVersion uint32           `json:"security_version,omitempty"`
	Subject         QuerySubject     `json:"subject,omitempty"`
}

// A QuerySubject is what mstflint was run on. Its output is the same for a file and an adapter.
type QuerySubject string

// The subjects of a query. It is empty if the text does not show the command.
const (
	QueriedCard QuerySubject = "card"
	QueriedFile QuerySubject = "file"
)
