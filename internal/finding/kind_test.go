package finding

import "testing"

func TestRulesAreSortedByTheirOrder(t *testing.T) {
	rules := Rules[int]{Layer: LinkLayer}
	last := rules.Add(30, Kind{ID: "last"}, nil)
	first := rules.Add(10, Kind{ID: "first", Layer: BusLayer}, nil)
	rules.Attach(20, nil, nil)
	if all := rules.All; all[0].Kind != first || all[1].Kind != nil || all[2].Kind != last {
		t.Errorf("got %+v", all)
	}
	if first.Layer != BusLayer || last.Layer != LinkLayer || !rules.Has("last") || rules.Has("other") {
		t.Errorf("got %+v and %+v", first, last)
	}
}
