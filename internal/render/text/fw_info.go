package text

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// firmware writes the facts of fw-check, and of fw-info, which has no HCAs.
func (p *page) firmware(r *report.Firmware) {
	switch {
	case r.Cards == nil:
		p.listing(r.Images)
	case len(r.Images) == 0:
		p.cardTable(r.Cards)
	default:
		p.comparison(r.Images, r.Cards)
	}
}

func imageName(i report.Image) string {
	return strings.Join(append([]string{i.File}, i.Members...), ":")
}

// isListedOnly reports whether the entry is from an archive's list, and no image was read for it.
func isListedOnly(i report.Image) bool {
	return i.Boards > 0 && !slices.ContainsFunc(i.PackedIn, func(f firmware.Format) bool {
		return f == firmware.MFA || f == firmware.MFA2 || f == firmware.PLDM
	})
}

func (p *page) listing(images []report.Image) {
	for len(images) > 0 {
		first, taken := images[0], 1
		switch {
		case first.Format == "": // it is listed as not checked
		case isListedOnly(first):
			taken = first.Boards
			p.imageHeading(first)
			p.boardTable(images[:taken])
		default:
			p.imageHeading(first)
			p.details("  ", nil, describeImage(first))
		}
		images = images[taken:]
	}
}

func (p *page) imageHeading(i report.Image) {
	p.heading(imageName(i))
	summary := string(i.Format) + " image"
	switch {
	case isListedOnly(i):
		summary = fmt.Sprintf("%s archive of %s", i.Format, words.Count(i.Boards, "board"))
	case !strings.HasPrefix(string(i.Format), "FS"):
		summary = string(i.Format) + " file"
	case i.Reduced && i.Boards == 0:
		summary = "reduced " + summary
	case i.Striped:
		summary = string(i.Format) + " dump of a flash chip"
	}
	if i.Date != "" {
		summary += " of " + i.Date
	}
	for _, format := range slices.Backward(i.PackedIn) {
		summary += ", in " + string(format)
	}
	p.wrap("", 0, 0, summary+integrity(i))
}

func integrity(i report.Image) string {
	switch {
	case i.Intact != nil && !*i.Intact:
		return ": damaged"
	case i.Intact != nil && len(i.Unchecked) > 0:
		return fmt.Sprintf(": %s verified, but not the signature", words.Count(i.Sections, "checksum"))
	case i.Intact != nil:
		return fmt.Sprintf(": intact, %s verified", words.Count(i.Sections, "checksum"))
	case slices.Contains(i.Unchecked, firmware.EncryptedBody):
		return ": encrypted, so its body is not checked"
	case len(i.Unchecked) > 0:
		return ": partly not checked"
	}
	return ""
}

func describeImage(i report.Image) []detail {
	psid := string(i.PSID)
	if i.Vendor != "" {
		psid += " (" + i.Vendor + ")"
	}
	var hardware []string
	for _, h := range i.Hardware {
		hardware = append(hardware, fmt.Sprintf("0x%x rev %x", h.ID, h.Revision))
	}
	details := []detail{
		{"PSID", "", psid},
		{"Original PSID", "", string(i.OriginalPSID)},
		{"Version", "", i.Version},
		{"Part number", "", i.PartNumber},
		{"Description", "", i.Description},
		{"Chip", "", i.Chip},
		{"Hardware IDs", "", strings.Join(hardware, ", ")},
		{"Security", "", securityList(i.Security)},
	}
	if i.SecurityVersion != 0 {
		details = append(details, detail{"Security version", "", fmt.Sprint(i.SecurityVersion)})
	}
	if i.NodeGUID != 0 {
		details = append(details, detail{"Node GUID", "", i.NodeGUID.String() + ", so it was read from an HCA"})
	}
	return details
}

func securityList(attributes []string) string {
	if attributes != nil && len(attributes) == 0 {
		return "unsigned"
	}
	return strings.Join(attributes, ", ")
}

func (p *page) boardTable(boards []report.Image) {
	var rows [][]string
	for _, b := range boards {
		rows = append(rows, []string{string(b.PSID), b.Version, b.UnconfirmedVersion, b.PartNumber, b.Description})
	}
	slices.SortStableFunc(rows, func(a, b []string) int { return cmp.Compare(a[0], b[0]) })
	p.table([]string{"PSID", "VERSION", "VERSION (UNCONFIRMED)", "PART NUMBER", "DESCRIPTION"}, rows)
	if boards[0].Format == firmware.MFA2 {
		p.block()
		p.wrap("", 0, 0, "An MFA2 index has too few bits for some versions. Use --psid to read the real version from the image.")
	}
}
