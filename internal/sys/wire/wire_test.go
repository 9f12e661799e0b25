package wire_test

import (
	"errors"
	"math"
	"net/netip"
	"reflect"
	"testing"
	"time"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/internal/sys/wire"
)

type stamped struct {
	time.Time
	Note string
}

type sample struct {
	Negative int8
	Large    uint64
	Ratio    float64
	Set      bool
	Text     string
	Bytes    []byte
	Pair     [2]uint8
	Zero     *int
	Lists    [][]string
	Facts    map[string]fact.Of[[]int]
	Stamped  stamped
	Prefixes []netip.Prefix
	Children []sample
	Action   func()
	hidden   map[uint16]netip.Addr
}

func newSample() sample {
	return sample{
		Negative: math.MinInt8, Large: math.MaxUint64, Ratio: 1.5e-255, Set: true, Text: "mlx5_0 µs",
		Bytes: []byte{0xff, 0}, Pair: [2]uint8{0, 7}, Zero: new(0), Lists: [][]string{nil, {}, {"", "a"}},
		Facts: map[string]fact.Of[[]int]{
			"not captured": {}, "nil": fact.Known[[]int](nil), "empty": fact.Known([]int{}), "known": fact.Known([]int{-1}),
			"denied": fact.Missing[[]int](fact.Gap{Reason: fact.Denied, Detail: "needs root"}),
		},
		Stamped:  stamped{time.Date(2009, 5, 4, 3, 2, 1, 9, time.UTC), "after an embedded time"},
		Prefixes: []netip.Prefix{netip.MustParsePrefix("192.0.2.1/24"), netip.MustParsePrefix("fe80::1/64"), {}},
		Children: []sample{{}, {Facts: map[string]fact.Of[[]int]{}}},
		hidden:   map[uint16]netip.Addr{1: netip.MustParseAddr("192.0.2.7")},
	}
}

func TestAValueArrivesWhole(t *testing.T) {
	var got sample
	want := newSample()
	if err := wire.Decode(wire.Append(nil, &want), &got); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%v\ngot  %+v\nwant %+v", err, got, want)
	}
	if got.hidden[1] != want.hidden[1] {
		t.Error("an address differs from its copy under ==")
	}
}

func TestEachInvalidByteOfAStringIsReplaced(t *testing.T) {
	var got string
	if err := wire.Decode(wire.Append(nil, new("a\xff\xfeb")), &got); err != nil || got != "a\ufffd\ufffdb" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestDataOfAnotherLengthIsRefused(t *testing.T) {
	data := wire.Append(nil, new(newSample()))
	for size := range len(data) + 2 {
		err := wire.Decode(append(data, 0)[:size], new(sample))
		if errors.Is(err, wire.ErrDamaged) != (size != len(data)) {
			t.Errorf("%d of %d bytes: %v", size, len(data), err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(wire.Append(nil, new(newSample())))
	f.Fuzz(func(t *testing.T, data []byte) {
		var value sample
		if wire.Decode(data, &value) != nil {
			return
		}
		if err := wire.Decode(wire.Append(nil, &value), new(sample)); err != nil {
			t.Errorf("%+v does not survive a second copy: %v", value, err)
		}
	})
}
