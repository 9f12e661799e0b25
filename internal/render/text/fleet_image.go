package text

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/flash"
	"github.com/ibdoctor/ibdoctor/internal/fleet"
)

// targets says which hosts an image is for, which it must not touch, and of which nobody can tell.
func (p *page) targets(targets []fleet.Target, severalImages bool) {
	for _, list := range []struct {
		label string
		style style
		has   func(flash.Fit) bool
	}{
		{"for", green, func(f flash.Fit) bool { return f == flash.Fits }},
		{"NOT for", red, func(f flash.Fit) bool { return f != flash.Fits && !f.Open() }},
		{"in doubt", yellow, flash.Fit.Open},
	} {
		p.block()
		listed := slices.DeleteFunc(slices.Clone(targets), func(t fleet.Target) bool { return !list.has(t.Fit) })
		abridge(p, listed, mostEntries, "group", func(t fleet.Target) {
			p.hosts(list.label, list.style, t.Set)
			card := strings.TrimSpace(t.Chip + " with PSID " + cmp.Or(t.PSID, "unknown"))
			words := p.names(t.Cards) + ": " + card + ", " + standing(t)
			if severalImages && t.File != "" {
				words += ", with " + t.File
			}
			p.labelled("", plain, 2, words)
		})
	}
}

func standing(t fleet.Target) string {
	switch {
	case t.Fit == flash.Damaged || t.Fit == flash.NotSecure:
		return "and the image is " + fitWords[t.Fit]
	case t.Fit != flash.Fits:
		return fitWords[t.Fit]
	case t.Change == flash.Upgrade:
		return "an upgrade from " + t.Firmware
	case t.Change == flash.Downgrade:
		return "a DOWNGRADE from " + t.Firmware
	case t.Change == flash.Same:
		return "at this version already"
	}
	return "at an unknown version"
}
