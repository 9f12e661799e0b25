package render

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/ibdoctor/ibdoctor/internal/report"
)

// images sets the images above the cards, so that a difference stands out.
func (p *page) images(images []report.Image, cards []report.Card) {
	var rows [][]string
	for _, image := range images {
		if image.Intact == nil {
			continue
		}
		name := filepath.Base(image.File)
		if len(images) == 1 {
			name = "image"
			p.imageHeading(image)
		}
		rows = append(rows, identityRow(name, image.Chip, string(image.PSID), image.Version, image.PartNumber))
	}
	if len(rows) == 0 {
		return
	}
	for _, card := range cards {
		rows = append(rows, identityRow(card.Name, card.Chip, card.PSID, card.Firmware, card.PartNumber))
	}
	p.table([]string{"", "CHIP", "PSID", "FIRMWARE", "PART NUMBER"}, rows)
}

func identityRow(name, chip, psid, version, part string) []string {
	return []string{name, cmp.Or(chip, unknown), cmp.Or(psid, unknown), cmp.Or(version, unknown), part}
}

func (p *page) imageHeading(image report.Image) {
	p.block()
	p.line(p.paint(bold, Printable(image.File)))
	summary := string(image.Format) + " image"
	if image.Date != "" {
		summary += " of " + image.Date
	}
	if *image.Intact {
		summary += fmt.Sprintf(", intact: %d sections verified", image.Sections)
	} else {
		summary += ", damaged"
	}
	p.wrap("", 0, 0, summary)
	if image.Description != "" {
		p.wrap("", 0, 0, image.Description)
	}
}
