package flash

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/firmware"
)

// A File is a file that the user wants to flash, or the reason why it is not firmware.
type File struct {
	firmware.File
	Path  string
	Found bool // in a directory, and not named by the user
}

// Members lists the archive members that lead to a packed file, outermost first.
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

// A Candidate is one image in a file, or a file from which no image was read.
type Candidate struct {
	File  *File
	Image *firmware.Image
	// listed is the image's PSID in its archive's index, by which a burning tool picks it.
	listed firmware.PSID
}

// Candidates lists what the files contain, apart from an archive's images that were not unpacked.
func Candidates(files []File) (candidates []Candidate) {
	for i := range files {
		file, before := &files[i], len(candidates)
		for _, board := range file.Boards {
			if board.Image != nil {
				candidates = append(candidates, Candidate{file, board.Image, board.PSID})
			}
		}
		if len(candidates) == before {
			candidates = append(candidates, Candidate{File: file, Image: file.Image})
		}
	}
	return candidates
}

// Wanted selects the PSIDs in an archive that may match these cards.
func Wanted(cards []Card) func(firmware.PSID) bool {
	return func(board firmware.PSID) bool {
		return slices.ContainsFunc(cards, func(c Card) bool { return c.mayBe(board) })
	}
}

func (c Card) mayBe(board firmware.PSID) bool {
	psid, known := c.PSID()
	return known && (psid == board || psid.DiffersOnlyInMinor(board))
}

// forCard drops an archive's image if no burning tool would pick it for the card.
func (o Candidate) forCard(c Card) Candidate {
	if o.listed != "" && !c.mayBe(o.listed) {
		return Candidate{File: o.File}
	}
	return o
}

// psids lists the boards that a candidate is for.
func (o Candidate) psids() (boards []firmware.PSID) {
	if o.Image != nil {
		return []firmware.PSID{o.Image.PSID}
	}
	for _, board := range o.File.Boards {
		boards = append(boards, board.PSID)
	}
	return boards
}

func (o Candidate) damage() []firmware.Damage {
	if o.Image != nil {
		return o.Image.Damage
	}
	return o.File.Damage
}

// A Fit is the result of comparing a candidate with a card.
type Fit string

// The fits, best first.
const (
	Fits       Fit = "fits"
	OtherMinor Fit = "other-minor" // of a split PSID, which the card may or may not allow
	Unknown    Fit = "unknown"     // a PSID is missing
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

// Undecided reports whether the image can be neither approved nor ruled out.
func (f Fit) Undecided() bool { return f == OtherMinor || f == Unknown }

func (f Fit) rulesOut() bool { return f.rank() >= NotSecure.rank() && f.rank() <= OtherChip.rank() }

func (o Candidate) fit(c Card) Fit {
	o = o.forCard(c)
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

// otherModel compares only the models of two retail part numbers, such as MCX354A. Images
// abbreviate what follows the model, and other vendors' part numbers have no fixed form.
func otherModel(card, image string) bool {
	model, _, _ := strings.Cut(card, "-")
	return strings.HasPrefix(card, "MCX") && strings.HasPrefix(image, "MCX") && !strings.Contains(image, model)
}

// samePart reports whether an image's name for a family, as in MCX354A-FCB_A2-A5, covers a card's part number.
func samePart(card, image string) bool {
	const minLen = 6
	return slices.ContainsFunc(strings.Split(image, "_"), func(family string) bool {
		return len(family) >= minLen && strings.HasPrefix(card, family)
	})
}

// A Match is a card and its best candidate.
type Match struct {
	Card      Card
	Candidate Candidate
	Fit       Fit
}

// bestFor prefers, among equal fits, the newest, then a release, then the least packed.
func bestFor(card Card, candidates []Candidate) Match {
	rank := func(o Candidate) int {
		if fit := o.fit(card); fit != Damaged || o.Image == nil || string(o.Image.PSID) != card.BoardID {
			return fit.rank()
		}
		return NotSecure.rank() // the right image, if damaged, is more relevant than another board's
	}
	best := slices.MinFunc(candidates, func(a, b Candidate) int {
		if order := cmp.Compare(rank(a), rank(b)); order != 0 || a.Image == nil || b.Image == nil {
			return order
		}
		return cmp.Or(b.Image.Version.Compare(a.Image.Version), cmp.Compare(irregularities(a.Image), irregularities(b.Image)),
			cmp.Compare(len(a.File.Packing), len(b.File.Packing)))
	})
	return Match{card, best.forCard(card), best.fit(card)}
}

// irregularities counts the ways in which an image differs from a vendor's release.
func irregularities(image *firmware.Image) int {
	security := image.Security
	return len(nonZero(security.Debug, security.DevelopmentKey, image.BlankGUIDs, image.NodeGUID != 0, image.Striped, image.Start != 0))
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
	if image := m.Candidate.Image; known && image != nil && image.Version != (firmware.Version{}) && m.Fit != OtherChip {
		return []Change{Downgrade, Same, Upgrade}[1+image.Version.Compare(version)]
	}
	return ""
}
