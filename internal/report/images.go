package report

import (
	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/internal/health"
	"github.com/ibdoctor/ibdoctor/sysfs"
)

// An Image is a firmware file.
type Image struct {
	File        string          `json:"file"`
	Format      firmware.Format `json:"format,omitempty"`
	PSID        firmware.PSID   `json:"psid,omitempty"`
	Version     string          `json:"version,omitempty"`
	Date        string          `json:"date,omitempty"`
	DeviceID    uint16          `json:"device_id,omitempty"`
	Chip        string          `json:"chip,omitempty"`
	PartNumber  string          `json:"part_number,omitempty"`
	Description string          `json:"description,omitempty"`
	Sections    int             `json:"sections,omitempty"`
	Intact      *bool           `json:"intact"` // null if it could not be checked
}

// A Card is what an image was compared with.
type Card struct {
	Name       string           `json:"name"`
	PCI        sysfs.PCIAddress `json:"pci,omitempty"`
	Chip       string           `json:"chip,omitempty"`
	PSID       string           `json:"psid,omitempty"`
	Firmware   string           `json:"firmware,omitempty"`
	PartNumber string           `json:"part_number,omitempty"`
}

// Images describes firmware files, readable or not.
func Images(files []health.ImageFile) []Image {
	images := []Image{}
	for _, file := range files {
		described := Image{File: file.Path}
		if i := file.Image; i != nil {
			chip, _ := firmware.ChipByDeviceID(i.DeviceID)
			described = Image{
				File: file.Path, Format: i.Format, PSID: i.PSID, Date: i.Date, DeviceID: i.DeviceID, Chip: chip.Name,
				PartNumber: i.PartNumber, Description: i.Description, Sections: len(i.Sections), Intact: new(i.Intact()),
			}
			if i.Version != (firmware.Version{}) {
				described.Version = i.Version.String()
			}
		}
		images = append(images, described)
	}
	return images
}

// Cards describes the cards in scope.
func Cards(cards []health.Card) []Card {
	described := []Card{}
	for _, c := range cards {
		described = append(described, Card{c.Name, c.Address, c.Chip, c.Board, c.Firmware, c.PartNumber})
	}
	return described
}
