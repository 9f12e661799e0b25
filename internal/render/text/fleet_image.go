package text

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/flash"
	"github.com/ibdoctor/ibdoctor/internal/fleet"
)

// targets lists the hosts that an image fits, those that it does not fit, and those for which that is unknown.
func (p *page) targets(targets []fleet.Target, severalImages bool) {
	for _, list := range []struct {
		label string
		style style
		has   func(flash.Fit) bool
	}{
		{"for", green, func(f flash.Fit) bool { return f == flash.Fits }},
		{"NOT for", red, func(f flash.Fit) bool { return f != flash.Fits && !f.Undecided() }},
		{"unsure", yellow, flash.Fit.Undecided},
	} {
		p.block()
		listed := slices.DeleteFunc(slices.Clone(targets), func(t fleet.Target) bool { return !list.has(t.Fit) })
		truncate(p, listed, maxEntries, "group", func(t fleet.Target) {
			p.hosts(list.label, list.style, t.Set)
			card := strings.TrimSpace(t.Chip + " with PSID " + cmp.Or(t.PSID, "unknown"))
			line := p.names(t.Cards) + ": " + card + ", " + describeFit(t)
			if severalImages && t.File != "" {
				line += ", with " + t.File
			}
			p.labelled("", plain, 2, line)
		})
	}
}

func describeFit(t fleet.Target) string {
	switch {
	case t.Fit == flash.Damaged || t.Fit == flash.NotSecure:
		return "and the image is " + fitNames[t.Fit]
	case t.Fit != flash.Fits:
		return fitNames[t.Fit]
	case t.Change == flash.Upgrade:
		return "an upgrade from " + t.Firmware
	case t.Change == flash.Downgrade:
		return "a DOWNGRADE from " + t.Firmware
	case t.Change == flash.Same:
		return "already at this version"
	}
	return "at an unknown version"
}
