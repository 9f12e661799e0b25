package report

import (
	"maps"
	"testing"
	"time"
)

func TestGrowthLeavesOutWhatWasResetOrSaturated(t *testing.T) {
	before := []PortCounters{{Port: "a:1", Values: map[string]uint64{"rose": 5, "still": 5, "reset": 5, "full": 255}, Saturated: []string{"full"}}}
	now := []PortCounters{
		{Port: "a:1", Values: map[string]uint64{"rose": 8, "still": 5, "reset": 1, "full": 255, "new": 9}},
		{Port: "b:1", Values: map[string]uint64{"rose": 8}},
	}
	AddGrowth(now, before, 2*time.Second)
	if !maps.Equal(now[0].Growth, map[string]uint64{"rose": 3, "still": 0}) || now[0].Seconds != 2 || len(now[1].Growth) != 0 {
		t.Errorf("got %+v", now)
	}
}
