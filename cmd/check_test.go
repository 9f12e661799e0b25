package cmd

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

func TestSplaySpreadsHostsEvenly(t *testing.T) {
	const hosts, over = 5000, 100 * time.Second
	var perSecond [100]int
	for i := range hosts {
		perSecond[splay(fmt.Sprintf("node%04d", i), over)/time.Second]++
	}
	if least, limit := slices.Min(perSecond[:]), slices.Max(perSecond[:]); least < 25 || limit > 80 {
		t.Errorf("from %d to %d hosts in a second, where 50 would be even", least, limit)
	}
	// A site's schedule must not move with an upgrade.
	if got := splay("node7", time.Hour).Truncate(time.Second); got != 51*time.Minute+58*time.Second {
		t.Errorf("node7 waits for %v", got)
	}
}
