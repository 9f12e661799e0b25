package flash

import (
	"path"
	"strings"

	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/internal/group"
	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
)

// What vendors write into a name such as fw-ConnectX3Pro-rel-2_42_5000-MCX312B-XCC_Ax-FlexBoot-3.4.752.bin.
var (
	namedVersion = lazy.Compile(`(?i)(?:^|[^0-9a-z._]|[a-z]_)(rel-|uefi-|flexboot-|pxe-|clp-|nvme-)?(\d{1,2})[._](\d{1,4})[._](\d{1,4})(?:\D|$)`)
	namedPSID    = lazy.Compile(`(?:^|[^A-Z0-9])((?:[A-Z]{3}|[A-Z]{2}_)\d[0-9A-F]{2}\d{7})(?:\D|$)`)
	namedChip    = lazy.Compile(`(?i)(?:ConnectX|BlueField)-?(?:\d(?:[-_]?(?:Pro|Lx|Dx))?|IB)`)
	namedPart    = lazy.Compile(`MCX\d[0-9A-Z]+-[A-Z0-9]{3}`)
)

// checkName notes a file whose name contradicts its content.
func (v *Assessment) checkName(o Candidate) {
	if o.Image == nil || !o.isIntact() {
		return
	}
	f := misleadingName.New()
	for _, name := range append(o.File.Members(), o.File.Path) {
		f.Seen = group.Unique(append(f.Seen, contradictions(path.Base(name), o.Image)...))
	}
	if len(f.Seen) > 0 {
		v.report(f, o.File.Name())
	}
}

func contradictions(name string, image *firmware.Image) (lines []string) {
	say := func(named, found string) { lines = append(lines, "the name says "+named+", but the image has "+found) }
	if version := versionIn(name, image.Version); !compatible(version, image.Version) {
		say(version.String(), image.Version.String())
	}
	if g := namedPSID().FindStringSubmatch(name); g != nil && !compatible(firmware.PSID(g[1]), image.PSID) {
		say(g[1], string(image.PSID))
	}
	if chip, named := firmware.ChipByName(namedChip().FindString(name)); named && image.Excludes(firmware.Hardware{ID: chip.HardwareID}) {
		say(chip.Name, strings.Join(image.Chips(), " or "))
	}
	part := namedPart().FindString(name)
	if part != "" && strings.HasPrefix(image.PartNumber, "MCX") && !strings.Contains(image.PartNumber, part) {
		say(part, image.PartNumber)
	}
	return lines
}

// versionIn skips dates and boot ROM versions. It takes a version that is
// marked as the release, or that has the image's major number, and returns zero if there is none.
func versionIn(name string, own firmware.Version) firmware.Version {
	for _, g := range namedVersion().FindAllStringSubmatch(name, -1) {
		version := parsedVersion(strings.Join(g[2:], "."))
		if strings.EqualFold(g[1], "rel-") || g[1] == "" && version.Major == own.Major {
			return version
		}
	}
	return firmware.Version{}
}
