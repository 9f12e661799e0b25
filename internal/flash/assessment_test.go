package flash

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

type image = firmware.Image

func chip(id uint16) firmware.Chip {
	chip, _ := firmware.ChipByDeviceID(id)
	return chip
}

func file(change func(*image)) File {
	i := image{
		Format: firmware.FS4, PSID: "MT_0000000838", Version: firmware.Version{Major: 28, Minor: 39},
		Hardware: []firmware.Hardware{{ID: 0x218}}, PartNumber: "MCX75310AAS-NEA_Ax",
	}
	change(&i)
	return File{Path: "fw", File: firmware.File{Format: i.Format, Image: &i}}
}

func archive(files ...File) File {
	all := File{Path: "all", File: firmware.File{Format: firmware.MFA2, Boards: []firmware.Board{{PSID: "HPE0000000001"}}}}
	for _, f := range files {
		all.Boards = append(all.Boards, firmware.Board{PSID: "MT_0000000838", Image: f.Image})
	}
	return all
}

// outcome lists the findings, with a note in brackets, and ends in "?" if an essential check was not made.
func outcome(r finding.Result) string {
	var words []string
	for _, f := range r.Findings {
		if f.Alarms() {
			words = append(words, string(f.ID))
		} else {
			words = append(words, "("+string(f.ID)+")")
		}
	}
	if slices.ContainsFunc(r.NotChecked, func(open finding.NotChecked) bool { return open.Essential }) {
		words = append(words, "?")
	}
	return strings.Join(words, " ")
}

func TestJudge(t *testing.T) {
	var (
		good     = file(func(*image) {})
		damaged  = file(func(i *image) { i.Damage = []firmware.Damage{{}} })
		wrong    = file(func(i *image) { i.PSID = "LNV0000000001" })
		dump     = file(func(i *image) { i.NodeGUID = 7 })
		secure   = file(func(i *image) { i.Security = firmware.Security{Secure: true, Signed: true, Version: 2} })
		junk     = File{Path: "junk", File: firmware.File{Err: errors.New("no")}}
		stray    = File{Path: "stray", File: junk.File, Found: true}
		same     = Card{Name: "a", BoardID: "MT_0000000838", Running: "28.35.1012", Chip: chip(0x1021), guids: []ib.GUID{6, 7}}
		other    = Card{Name: "b", BoardID: "DEL0000000838"}
		noDriver = Card{Name: "c", Chip: chip(0x1021)}
		card     = func(change func(*Card)) []Card { c := same; change(&c); return []Card{c} }
		secured  = func(version uint32) []Card {
			return card(func(c *Card) { c.Security = fact.Known(firmware.Security{Secure: true, Version: version}) })
		}
		leaving = func(part firmware.Unchecked) File {
			return file(func(i *image) { i.Unchecked = []firmware.Unchecked{part} })
		}
		stored         = func(f File, change func(*File)) []File { change(&f); return []File{f} }
		zipped         = func(f *File) { f.Packing = []firmware.Layer{{Format: firmware.Zip, Member: "fw.bin"}} }
		withPartNumber = func(part string) []Card { return []Card{{Name: "c", Chip: chip(0x219), PartNumber: part}} }
	)
	type files = []File
	for name, c := range map[string]struct {
		files files
		cards []Card
		want  string
	}{
		"an upgrade":            {files{good}, []Card{same, same}, ""},
		"a placeholder version": {files{good}, card(func(c *Card) { c.Running = "fw_ver" }), ""},
		"the same version":      {files{good}, card(func(c *Card) { c.Running = "28.39.0000" }), "(image-same-version)"},
		"a downgrade":           {files{good}, card(func(c *Card) { c.Running = "28.40.1000" }), "image-downgrade"},
		"older than the flash":  {files{good}, card(func(c *Card) { c.Stored = "28.40.1000" }), "image-downgrade (firmware-awaits-reset)"},
		"a cross-flashed card":  {files{good}, card(func(c *Card) { c.OriginalPSID = other.BoardID }), "(psid-cross-flashed)"},

		"its own dump":              {files{dump}, []Card{same}, ""},
		"another's dump":            {files{dump}, card(func(c *Card) { c.guids = []ib.GUID{8} }), "image-foreign-guids"},
		"the dump of one":           {files{dump}, append(card(func(c *Card) { c.guids = []ib.GUID{8} }), same), "image-foreign-guids"},
		"a dump of an unknown card": {files{dump}, []Card{CardWithPSID("MT_0000000838")}, "image-foreign-guids"},
		"blank GUIDs":               {files{file(func(i *image) { i.BlankGUIDs = true })}, []Card{same}, "image-blank-guids"},
		"a debug build":             {files{file(func(i *image) { i.Security.Debug = true })}, []Card{same}, "image-debug-build"},
		"a development key":         {files{file(func(i *image) { i.Security.DevelopmentKey = true })}, []Card{same}, "image-debug-build"},

		"secure on secure":         {files{secure}, secured(2), ""},
		"unsigned on secure":       {files{good}, secured(0), "image-not-secure"},
		"a lower security version": {files{secure}, secured(3), "image-downgrade"},
		"signed":                   {files{leaving(firmware.Signature)}, []Card{same}, ""},
		"encrypted":                {files{leaving(firmware.EncryptedBody)}, []Card{same}, ""},
		"unprotected":              {files{leaving(firmware.Unprotected)}, []Card{same}, "?"},

		"some cards":              {files{good}, []Card{same, other}, "image-fits-some-cards"},
		"another board":           {files{good}, []Card{other}, "psid-mismatch"},
		"another chip":            {files{good}, []Card{{Chip: chip(0x1017)}}, "chip-mismatch"},
		"another chip, same PSID": {files{good}, card(func(c *Card) { c.Chip = chip(0x101b) }), "chip-mismatch"},
		"damaged":                 {files{damaged}, []Card{same}, "image-damaged"},
		"damaged, and no card":    {files{damaged}, nil, "image-damaged"},
		"damaged, and no driver":  {files{damaged}, []Card{noDriver}, "image-damaged"},

		"no card":               {files{good}, nil, "?"},
		"no driver":             {files{good}, []Card{noDriver}, "?"},
		"its part number":       {files{good}, withPartNumber("MCX75310AAS-NEAT"), "?"},
		"a similar part number": {files{good}, withPartNumber("MCX75310AAS-HEAT"), "?"},
		"a vendor's number":     {files{good}, withPartNumber("0CY7GD"), "?"},
		"another model":         {files{good}, withPartNumber("MCX755106AS-HEAT"), "part-number-mismatch"},
		"one card unknown":      {files{good}, []Card{same, noDriver}, "?"},
		"it may be the other's": {files{good}, []Card{other, noDriver}, "(psid-mismatch) ?"},
		"a placeholder PSID":    {files{good}, []Card{{BoardID: "board_id"}}, "?"},
		"a doubtful PSID":       {files{good}, card(func(c *Card) { c.whyUnreliable = "a file's" }), "?"},
		"a split PSID":          {files{good}, []Card{{BoardID: "MT_0001000838"}}, "?"},
		"no PSID in the image":  {files{file(func(i *image) { i.PSID = "" })}, []Card{same}, "?"},
		"not firmware":          {files{junk}, []Card{same}, "?"},

		"a choice":            {files{damaged, good, wrong}, []Card{same}, "(image-damaged) several-images"},
		"one file unread":     {files{junk, good}, []Card{same}, "several-images ?"},
		"a stray file unread": {files{stray, good}, []Card{same}, "several-images"},
		"no choice":           {files{good, wrong}, []Card{other}, "psid-mismatch"},
		"its own is damaged":  {files{damaged, wrong}, []Card{same}, "image-damaged"},

		"zipped":                {stored(good, zipped), []Card{same}, "image-not-burnable"},
		"a zipped archive":      {stored(archive(good), zipped), []Card{same}, "image-not-burnable"},
		"zipped, and wrong":     {stored(wrong, zipped), []Card{same}, "psid-mismatch"},
		"zipped, and no driver": {stored(good, zipped), []Card{noDriver}, "?"},
		"in a directory":        {stored(good, func(f *File) { f.Found = true }), []Card{same}, "image-not-burnable"},
		"in an MFA":             {stored(archive(good), func(f *File) { f.Format = firmware.MFA }), []Card{same}, "image-not-burnable"},
		"a striped dump":        {files{file(func(i *image) { i.Striped = true })}, []Card{same}, "image-not-burnable"},
		"in the second slot":    {files{file(func(i *image) { i.Start = 1 << 23 })}, []Card{same}, "image-not-burnable"},
		"reduced":               {files{file(func(i *image) { i.Reduced = true })}, []Card{same}, ""},

		"beside a mislisted image": {files{archive(good, wrong)}, []Card{same}, "several-images"},
		"in an archive":            {files{archive(good)}, []Card{same}, ""},
		"twice in an archive":      {files{archive(good, secure)}, []Card{same}, "several-images"},
		"not in an archive":        {files{archive()}, []Card{same}, "psid-mismatch"},
		"damaged in an archive":    {files{archive(damaged)}, []Card{same}, "image-damaged"},
		"mislisted in an archive":  {files{archive(wrong)}, []Card{same}, "psid-mismatch"},
		"listed for another board": {files{archive(wrong)}, []Card{{BoardID: "LNV0000000001"}}, "psid-mismatch"},
		"an archive, no driver":    {files{archive()}, []Card{noDriver}, "?"},
	} {
		v := Judge(c.files, c.cards)
		status := verdict.Decide(FitQuestion, v.Result, policy.Policy{}).Status
		shouldPass := !strings.Contains(c.want, "?") && !slices.ContainsFunc(v.Findings, finding.Finding.Alarms)
		if got := outcome(v.Result); got != c.want || shouldPass != (status == verdict.OK) || shouldPass && len(v.Steps()) == 0 {
			t.Errorf("%s: got %q and %s, want %q", name, got, status, c.want)
		}
	}
}

func TestIdenticalCardsShareTheirEvidence(t *testing.T) {
	var cards []Card
	for i := range 4096 {
		cards = append(cards, Card{Name: fmt.Sprint("mlx5_", i), BoardID: []string{"DEL0000000838", "LNV0000000838"}[i%2]})
	}
	f := Judge([]File{file(func(*image) {})}, cards).Findings[0]
	if len(f.Seen) != 3 || len(f.Fix) != 3 || !strings.Contains(f.Seen[2], "mlx5_15, and 2040 more has PSID LNV0000000838") {
		t.Errorf("got %q and %q", f.Seen, f.Fix)
	}
}

func TestAPartNumberIsOnlyAHint(t *testing.T) {
	v := Judge([]File{file(func(*image) {})}, []Card{{Name: "c", Chip: chip(0x219), PartNumber: "MCX75310AAS-NEAT"}})
	if reason := v.NotChecked[0].Reason; !strings.Contains(reason, "recovery mode") || !strings.Contains(reason, "matches MT_0000000838") {
		t.Error(reason)
	}
}

func TestCheckCardsFlagsMixedVersionsAndNeverPasses(t *testing.T) {
	cards := []Card{
		{Name: "a", BoardID: "MT_0000000838", Running: "fw_ver"},
		{Name: "b", BoardID: "MT_0000000838", Running: "28.35.1012"},
		{Name: "c", BoardID: "MT_0000000838", Stored: "28.39.1002"},
		{Name: "d", BoardID: "MT_0000000223", Running: "20.31.1014"},
	}
	if r := CheckCards(cards); outcome(r) != "firmware-mixed ?" || r.Findings[0].Subject.Name != "b" {
		t.Errorf("got %+v", r)
	}
	if got := outcome(CheckCards(cards[2:])); got != "?" {
		t.Errorf("got %q", got)
	}
}

func TestCheckFilesDoesNotTrustAnArchivesIndex(t *testing.T) {
	mislisted := archive(file(func(i *image) { i.PSID = "LNV0000000001" }))
	if got := outcome(CheckFiles([]File{mislisted}, "MT_0000000838").Result); got != "?" {
		t.Errorf("got %q", got)
	}
}

func TestNamesThatContradict(t *testing.T) {
	for name, want := range map[string]string{
		"fw-ConnectX7-rel-28_39_0-MCX75310AAS-NEA_Ax-UEFI-14.32.17-FlexBoot-3.7.300.signed.bin": "",
		"backup-2026.12.25-10.0.0.bin": "",
		"MT_0000000838-28.39.0000.bin": "",
		"UEFI-28.1.1.bin":              "",
		"fw-rel-20_39_1002.bin":        "20.39.1002",
		"fw_28.40.1000.bin":            "28.40.1000",
		"fw-MT_0000000223.bin":         "MT_0000000223",
		"fw-ConnectX6Dx.bin":           "ConnectX-6 Dx",
		"MCX75310AAS-HEA_Ax.bin":       "MCX75310AAS-HEA",
	} {
		var got []string
		for _, line := range contradictions(name, file(func(*image) {}).Image) {
			named, _, _ := strings.Cut(strings.TrimPrefix(line, "the name says "), ", but ")
			got = append(got, named)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
