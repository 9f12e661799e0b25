package flash

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/group"
)

// judgeBurnable warns about a file that mstflint -i does not accept, even if the image in it fits.
func (v *Assessment) judgeBurnable(groups [][]Match) {
	f := notBurnable.New()
	f.Fix = nil
	for _, same := range groups {
		candidate, card := same[0].Candidate, same[0].Card
		reasons := candidate.whyNotBurnable()
		if len(reasons) == 0 {
			continue
		}
		device := card.Name
		if len(same) == len(v.Matches) { // repeat the user's own selection
			device = card.chosenAs
		}
		steps, file := prepareSteps(candidate)
		f.Seen = append(f.Seen, reasons...)
		check := finding.Run("Check that file. If it passes, fw-check prints the steps to burn it.", card.recheckWith(file, device))
		f = f.ThenDo(steps...).ThenDo(check)
	}
	if len(f.Seen) > 0 {
		f.Seen, f.Fix = group.Unique(f.Seen), group.Unique(f.Fix)
		v.report(f, groups[0][0].Candidate.File.Name())
	}
}

// whyNotBurnable lists the reasons why mstflint cannot burn the path that the user gave.
func (o Candidate) whyNotBurnable() (seen []string) {
	if o.File.Found {
		seen = append(seen, "a directory was named, and mstflint takes a file")
	}
	if len(o.File.Packing) > 0 {
		seen = append(seen, fmt.Sprintf("it is in a %s file, which mstflint does not unpack", o.File.Packing[0].Format))
	}
	switch {
	case o.File.Format == firmware.MFA:
		seen = append(seen, "it is an MFA archive, which is for mstfwmanager")
	case o.Image.Striped:
		seen = append(seen, "it is a raw dump of a flash chip, in which the two slots are interleaved")
	case o.Image.Start != 0:
		seen = append(seen, fmt.Sprintf("it is a raw dump of a flash chip, with the image in the second slot, at 0x%x", o.Image.Start))
	}
	return seen
}

// prepareSteps returns the steps that turn a candidate into a file that mstflint can burn, and that file's name.
func prepareSteps(o Candidate) (steps []finding.Step, file string) {
	if o.Image.Striped || o.Image.Start != 0 {
		const text = "Get the image with PSID %s and version %s from %s, or read it with mstflint ri from an HCA that runs it. " +
			"The dump is for a flash programmer."
		return []finding.Step{finding.Do(fmt.Sprintf(text, o.Image.PSID, o.Image.Version, vendorOf(o.Image.PSID)))}, "IMAGE"
	}
	steps, file = unpackSteps(o)
	if o.File.Format != firmware.MFA {
		return steps, file
	}
	image := outputName(o, imageName(o.Image, "bin"))
	extract := finding.Run("Extract the HCA's image; this interrupts nothing. mstfwmanager is only in an mstflint built with "+
		"--enable-fw-mgr, which Debian 12's is not. mlxfwmanager, in NVIDIA's MFT, takes the same options.",
		command("mstfwmanager -i %s --extract --psid %s --extract-file %s", file, string(o.listed), image))
	return append(steps, extract), image
}

var (
	extensions  = map[firmware.Format]string{firmware.MFA: "mfa", firmware.MFA2: "mfa2", firmware.PLDM: "fwpkg"}
	zipPatterns = strings.NewReplacer(`\`, `\\`, `[`, `\[`, `*`, `\*`, `?`, `\?`)
)

// unpackSteps chooses its own output names, since a member's own name could overwrite any file here.
func unpackSteps(o Candidate) (steps []finding.Step, file string) {
	file = operand(o.File.Path)
	for i, layer := range o.File.Packing {
		last := i == len(o.File.Packing)-1
		var line string
		switch {
		case layer.Format == firmware.Zip && strings.HasPrefix(layer.Member, "-"):
			line = command("unzip -p %s %s", file, `\`+zipPatterns.Replace(layer.Member))
		case layer.Format == firmware.Zip:
			line = command("unzip -p %s %s", file, zipPatterns.Replace(layer.Member))
		case layer.Format == firmware.Tar:
			line = command("tar --force-local -xOf %s -- %s", file, layer.Member)
		case !last && o.File.Packing[i+1].Format == firmware.Tar:
			continue // tar does that itself
		default:
			line = command("%s -dc < %s", string(layer.Format), file)
		}
		file = fmt.Sprintf("unpacked-%d", i+1)
		if last {
			file = imageName(o.Image, cmp.Or(extensions[o.File.Format], "bin"))
		}
		file = outputName(o, file)
		steps = append(steps, finding.Run("Unpack it; this interrupts nothing.", line+command(" > %s", file)))
	}
	return steps, file
}

func imageName(image *firmware.Image, extension string) string {
	return fmt.Sprintf("%s-%s.%s", image.PSID, image.Version, extension)
}

// outputName keeps a step from overwriting the download.
func outputName(o Candidate, name string) string {
	if name == path.Base(o.File.Path) {
		return "new-" + name
	}
	return operand(name)
}
