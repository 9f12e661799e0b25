package link

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/policy"
)

type hints struct{ twoLanes, slowerLanes bool }

func (h hints) MayUseTwoLanes() bool    { return h.twoLanes }
func (h hints) MayUseSlowerLanes() bool { return h.slowerLanes }

func TestClassify(t *testing.T) {
	var (
		unread = ib.Abilities{}
		edr    = ib.Abilities{Lanes: []int{1, 4}, Speeds: []ib.Speed{"QDR", "EDR"}}
		hdr    = ib.Abilities{Lanes: []int{1, 2, 4}, Speeds: []ib.Speed{"QDR", "EDR", "HDR"}}
	)
	for name, c := range map[string]struct {
		lanes              int
		speed              ib.Speed
		supported, enabled ib.Abilities // of the far end
		hints              hints
		want               Class
	}{
		"full rate":              {4, "HDR", hdr, hdr, hints{}, FullRate},
		"an older link partner":  {4, "EDR", edr, edr, hints{}, FullRate},
		"limited by a setting":   {4, "EDR", hdr, edr, hints{}, Limited},
		"below that setting":     {4, "QDR", hdr, edr, hints{}, Degraded},
		"two lanes":              {2, "HDR", hdr, hdr, hints{}, Degraded},
		"a split cable":          {2, "HDR", hdr, hdr, hints{twoLanes: true}, Limited},
		"split, and slower":      {2, "EDR", hdr, hdr, hints{twoLanes: true}, Degraded},
		"an HDR100 HCA":          {4, "EDR", hdr, hdr, hints{slowerLanes: true}, Limited},
		"an unread end":          {4, "QDR", unread, unread, hints{}, NotCompared},
		"one lane, not compared": {1, "QDR", unread, unread, hints{}, Degraded},
		"one lane of NDR":        {1, "NDR", unread, unread, hints{}, NotCompared},
	} {
		rate, _ := ib.RateOf(c.lanes, c.speed)
		training := TrainingOf(rate, [2]ib.Abilities{hdr, c.supported}, [2]ib.Abilities{hdr, c.enabled})
		if got := training.Classify(c.hints); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestJudge(t *testing.T) {
	const hour = time.Hour
	for name, c := range map[string]struct {
		growth Growth
		want   finding.Severity
		limit  string
	}{
		"at the limit":    {Growth{{To: hour, Count: 10}}, finding.Note, ""},
		"above it":        {Growth{{To: hour, Count: 11}}, finding.Warning, "symbol_error:10/1h"},
		"far above it":    {Growth{{To: hour, Count: 121}}, finding.Critical, "symbol_error:120/1h"},
		"never scaled up": {Growth{{To: time.Second, Count: 10}}, finding.Note, ""},
		"scaled down":     {Growth{{To: 10 * hour, Count: 100}}, finding.Note, ""},
		"rises add up":    {Growth{{To: hour / 2, Count: 6}, {From: hour / 2, To: hour, Count: 6}}, finding.Warning, "symbol_error:10/1h"},
		"uncertain":       {Growth{{To: hour, Count: 999, Uncertain: true}}, finding.Warning, "symbol_error:10/1h"},
		"aged out":        {Growth{{From: -2 * hour, To: -hour, Count: 999}}, finding.Note, ""},
	} {
		got, remark := c.growth.Judge(policy.Default(), "symbol_error", 0)
		if got != c.want || strings.TrimPrefix(remark, ", above the limit ") != c.limit {
			t.Errorf("%s: got %s%s", name, got, remark)
		}
	}
}

func TestJudgeRateAllowsForChance(t *testing.T) {
	for _, c := range []struct {
		counter string
		rise    uint64
		span    time.Duration
		want    finding.Severity
	}{
		{"symbol_error", 1, 5 * time.Second, finding.Note},
		{"symbol_error", 2, 5 * time.Second, finding.Note},
		{"symbol_error", 10, 5 * time.Second, finding.Warning},
		{"symbol_error", 3, time.Minute, finding.Note},
		{"symbol_error", 10, time.Minute, finding.Warning},
		{"symbol_error", 10, 30 * time.Minute, finding.Note},
		{"port_xmit_discards", 550, 5 * time.Second, finding.Note},
		{"port_xmit_discards", 5000, 5 * time.Second, finding.Warning},
		{"VL15_dropped", 5000, 5 * time.Second, finding.Note},
		{"link_downed", 0, 5 * time.Second, finding.Note},
	} {
		if got, _ := JudgeRate(policy.Default(), c.counter, c.rise, c.span); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestADarkPortGivesEachCauseOnce(t *testing.T) {
	dark := Physical{Module: Module{Kind: Transceiver, RxDBm: Gauge{Values: []float64{-40, -40, -40, -40}}}}
	dark.Status = Status{Opcode: new(uint16(57))}
	causes := dark.ExplainDown(HighBER.New()).Causes
	if len(causes) == 0 || causes[0] != noLight.Text || slices.Contains(causes, partnerOff.Text) {
		t.Errorf("got %q", causes)
	}
}
