package flash

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/firmware"
)

// A File is something that the user means to flash, or the reason that it is no firmware.
type File struct {
	firmware.File
	Path  string
	Found bool // in a directory, and not named by the user
}

// Members lists the names on the way to a packed file.
func (f *File) Members() (names []string) {
	for _, layer := range f.Packing {
		if layer.Member != "" {
			names = append(names, layer.Member)
		}
	}
	return names
}

// Name is the file's path, and its place in a zip or a tar.
func (f *File) Name() string { return strings.Join(append([]string{f.Path}, f.Members()...), ":") }

// An Offer is one image in a file, or a file from which none was taken.
type Offer struct {
	File  *File
	Image *firmware.Image
	// listed is the PSID under which an archive holds the image, and by which a tool would pick it.
	listed firmware.PSID
}

// Offers lists what the files hold, leaving out an archive's images that were not unpacked.
func Offers(files []File) (offers []Offer) {
	for i := range files {
		file, before := &files[i], len(offers)
		for _, board := range file.Boards {
			if board.Image != nil {
				offers = append(offers, Offer{file, board.Image, board.PSID})
			}
		}
		if len(offers) == before {
			offers = append(offers, Offer{File: file, Image: file.Image})
		}
	}
	return offers
}

// Wanted picks the boards of an archive that could be these cards.
func Wanted(cards []Card) func(firmware.PSID) bool {
	return func(board firmware.PSID) bool {
		return slices.ContainsFunc(cards, func(c Card) bool { return c.mayBe(board) })
	}
}

func (c Card) mayBe(board firmware.PSID) bool {
	psid, known := c.PSID()
	return known && (psid == board || psid.DiffersOnlyInMinor(board))
}

// to leaves out an archive's image that no tool would pick for the card.
func (o Offer) to(c Card) Offer {
	if o.listed != "" && !c.mayBe(o.listed) {
		return Offer{File: o.File}
	}
	return o
}

func (o Offer) damage() []firmware.Damage {
	if o.Image != nil {
		return o.Image.Damage
	}
	return o.File.Damage
}

// A Fit is how an offer relates to a card.
type Fit string

// The fits, best first.
const (
	Fits       Fit = "fits"
	OtherMinor Fit = "other-minor" // of a split PSID, which the card may or may not allow
	Unknown    Fit = "unknown"     // for want of a PSID
	NotSecure  Fit = "not-secure"
	OtherBoard Fit = "other-board"
	OtherModel Fit = "other-model"
	OtherChip  Fit = "other-chip"
	Damaged    Fit = "damaged"
	Unreadable Fit = "unreadable"
)

func (f Fit) rank() int {
	return slices.Index([]Fit{Fits, OtherMinor, Unknown, NotSecure, OtherBoard, OtherModel, OtherChip, Damaged, Unreadable}, f)
}

// Open reports whether the image can be neither approved nor ruled out.
func (f Fit) Open() bool { return f == OtherMinor || f == Unknown }

func (f Fit) rulesOut() bool { return f.rank() >= NotSecure.rank() && f.rank() <= OtherChip.rank() }

func (o Offer) fit(c Card) Fit {
	o = o.to(c)
	psid, known := c.PSID()
	switch image := o.Image; {
	case o.File.Err != nil:
		return Unreadable
	case len(o.damage()) > 0:
		return Damaged
	case image == nil && (known || c.neverHad(o.psids()...)):
		return OtherBoard
	case image == nil:
		return Unknown
	case image.Excludes(c.Hardware()):
		return OtherChip
	case !known && otherModel(c.PartNumber, image.PartNumber):
		return OtherModel
	case c.neverHad(image.PSID):
		return OtherBoard
	case !known, image.PSID == "":
		return Unknown
	case psid.DiffersOnlyInMinor(image.PSID):
		return OtherMinor
	case psid != image.PSID:
		return OtherBoard
	case c.Security.Or(firmware.Security{}).Secure && !image.Security.Secure:
		return NotSecure
	}
	return Fits
}

// otherModel compares only the models of two retail part numbers, as in MCX354A.
// What follows the model is abridged in images, and other vendors' numbers keep no form.
func otherModel(card, image string) bool {
	model, _, _ := strings.Cut(card, "-")
	return strings.HasPrefix(card, "MCX") && strings.HasPrefix(image, "MCX") && !strings.Contains(image, model)
}

// samePart reports whether an image's name for a family, as in MCX354A-FCB_A2-A5, covers a card's part number.
func samePart(card, image string) bool {
	const shortest = 6
	return slices.ContainsFunc(strings.Split(image, "_"), func(family string) bool {
		return len(family) >= shortest && strings.HasPrefix(card, family)
	})
}

// A Match is a card, and the best that was on offer for it.
type Match struct {
	Card  Card
	Offer Offer
	Fit   Fit
}

// bestFor prefers, among equal fits, the newest, then a release, then the least packed.
func bestFor(card Card, offers []Offer) Match {
	rank := func(o Offer) int {
		if fit := o.fit(card); fit != Damaged || o.Image == nil || string(o.Image.PSID) != card.Board {
			return fit.rank()
		}
		return NotSecure.rank() // the right image, damaged, is nearer than another board's
	}
	best := slices.MinFunc(offers, func(a, b Offer) int {
		if order := cmp.Compare(rank(a), rank(b)); order != 0 || a.Image == nil || b.Image == nil {
			return order
		}
		return cmp.Or(b.Image.Version.Compare(a.Image.Version), cmp.Compare(oddities(a.Image), oddities(b.Image)),
			cmp.Compare(len(a.File.Packing), len(b.File.Packing)))
	})
	return Match{card, best.to(card), best.fit(card)}
}

func oddities(image *firmware.Image) int {
	return len(nonZero(image.Security.Debug, image.Security.DevelopmentKey, image.BlankGUIDs, image.NodeGUID != 0, image.Striped, image.Start != 0))
}

// A Change is what a burn would do to a card's version.
type Change string

// The changes. It is empty if either version is unknown.
const (
	Upgrade   Change = "upgrade"
	Same      Change = "same"
	Downgrade Change = "downgrade"
)

// Change compares with the version on the flash where that is known, as mstflint does.
func (m Match) Change() Change {
	version, known := m.Card.version()
	if image := m.Offer.Image; known && image != nil && image.Version != (firmware.Version{}) && m.Fit != OtherChip {
		return []Change{Downgrade, Same, Upgrade}[1+image.Version.Compare(version)]
	}
	return ""
}
