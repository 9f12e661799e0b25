package health

import (
	"errors"
	"testing"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/ib"
)

func TestJudgeFlash(t *testing.T) {
	image := func(change func(*firmware.Image)) []ImageFile {
		i := firmware.Image{PSID: "MT_0000000838", Version: firmware.Version{Major: 2, Minor: 11}, DeviceID: 0x1003, NodeGUID: placeholderGUID}
		change(&i)
		return []ImageFile{{Path: "fw", Image: &i}}
	}
	var (
		good    = image(func(*firmware.Image) {})
		damaged = image(func(i *firmware.Image) { i.Damage = []firmware.Damage{{}} })
		junk    = []ImageFile{{Path: "junk", Err: errors.New("no")}}
		same    = Card{Name: "a", Board: "MT_0000000838", Firmware: "2.9.1000", GUID: fact.Known[ib.GUID](7)}
		other   = Card{Name: "b", Board: "DEL0000000838"}
		mute    = Card{Name: "c", Chip: "ConnectX-3"}
	)
	for name, c := range map[string]struct {
		files []ImageFile
		cards []Card
		want  string
	}{
		"an upgrade":            {good, []Card{same, same}, ""},
		"a placeholder version": {good, []Card{{Board: same.Board, Firmware: "fw_ver"}}, ""},
		"its own dump":          {image(func(i *firmware.Image) { i.NodeGUID = 7 }), []Card{same}, ""},
		"another's dump":        {image(func(i *firmware.Image) { i.NodeGUID = 8 }), []Card{same}, "image-foreign-guids@fw"},
		"blank GUIDs":           {image(func(i *firmware.Image) { i.BlankGUIDs = true }), []Card{same}, "image-blank-guids@fw"},
		"a downgrade":           {good, []Card{{Board: same.Board, Firmware: "2.42.5000"}}, "firmware-downgrade@fw"},
		"some cards":            {good, []Card{same, other}, "image-fits-some-cards@fw"},
		"another board":         {good, []Card{other}, "psid-mismatch@fw"},
		"another chip":          {good, []Card{{Chip: "ConnectX-5"}}, "chip-mismatch@fw"},
		"damaged":               {damaged, []Card{same}, "image-damaged@fw"},
		"damaged, and no card":  {damaged, nil, "image-damaged@fw"},
		"no card":               {good, nil, "?"},
		"no driver":             {good, []Card{mute}, "?"},
		"one card unknown":      {good, []Card{same, mute}, "?"},
		"it may be the other's": {good, []Card{other, mute}, "?"},
		"a placeholder PSID":    {good, []Card{{Board: "board_id"}}, "?"},
		"a split PSID":          {good, []Card{{Board: "MT_0001000838"}}, "?"},
		"no PSID on either":     {image(func(i *firmware.Image) { i.PSID = "" }), []Card{mute}, "?"},
		"not firmware":          {junk, []Card{same}, "?"},
		"a choice":              {[]ImageFile{damaged[0], good[0]}, []Card{same}, "several-images@"},
		"one file unread":       {[]ImageFile{junk[0], good[0]}, []Card{same}, "several-images@ ?"},
		"no choice":             {[]ImageFile{good[0], good[0]}, []Card{other}, "psid-mismatch@fw psid-mismatch@fw"},
	} {
		if got := verdict(JudgeFlash(c.files, c.cards)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestCards(t *testing.T) {
	const otherFunction = healthy + "[sys/bus/pci/devices/0000:3b:00.1]\n"
	for name, c := range map[string]struct {
		host string
		want int
	}{
		"two functions of one card":   {healthy, 1},
		"one of them unbound":         {secondBare + "remove driver", 1},
		"two cards in a guest's slot": {otherFunction + "infiniband/mlx5_1/board_id = MT_0000000223", 2},
		"a virtual function":          {newFunction + "class = 0x020700\n" + asVirtual, 1},
		"another maker":               {newFunction + "vendor = 0x8086\nclass = 0x020700", 1},
		"a second card, unbound":      {newFunction + "device = 0x1003", 2},
	} {
		if cards := Cards(gathered(t, c.host).Adapters()); len(cards) != c.want || c.want == 1 && cards[0].Board == "" {
			t.Errorf("%s: got %+v", name, cards)
		}
	}
}
