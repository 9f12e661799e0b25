package ib

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Speed is the signalling generation of one lane, such as "EDR".
type Speed string

type generation struct {
	speed      Speed
	laneGbps   float64 // as marketed
	efficiency float64 // the share of that which is left after encoding
}

// generations is in order of speed. From FDR10 on, FDR aside, the marketed rate is the data rate.
var generations = []generation{
	{"SDR", 2.5, 0.8}, {"DDR", 5, 0.8}, {"QDR", 10, 0.8}, {"FDR10", 10, 1}, {"FDR", 14, 64.0 / 66},
	{"EDR", 25, 1}, {"HDR", 50, 1}, {"NDR", 100, 1}, {"XDR", 200, 1},
}

func (s Speed) rank() int {
	return slices.IndexFunc(generations, func(g generation) bool { return g.speed == s })
}

// Below reports whether both speeds are known, and s is the slower.
func (s Speed) Below(other Speed) bool { return s.rank() >= 0 && s.rank() < other.rank() }

// A Rate is a link's negotiated width and speed. ibstat gives only Gbps.
type Rate struct {
	Gbps  float64 `json:"gbps"` // as marketed: 40 for 4X QDR
	Lanes int     `json:"lanes,omitempty"`
	Speed Speed   `json:"speed,omitempty"`
}

// RateOf returns the rate of a link of this width and speed, or reports false for an unknown speed.
func RateOf(lanes int, speed Speed) (Rate, bool) {
	if speed.rank() < 0 || lanes <= 0 {
		return Rate{}, false
	}
	return Rate{float64(lanes) * generations[speed.rank()].laneGbps, lanes, speed}, true
}

// ParseRate reads the kernel's form, "100 Gb/sec (4X EDR)". Old kernels leave
// out the name SDR.
func ParseRate(s string) (Rate, error) {
	number, rest, _ := strings.Cut(s, " Gb/sec (")
	rest, closed := strings.CutSuffix(rest, ")")
	width, speed, _ := strings.Cut(rest, "X")
	gbps, numberErr := strconv.ParseFloat(number, 64)
	lanes, widthErr := strconv.ParseUint(width, 10, 8)
	if !closed || numberErr != nil || widthErr != nil || !(gbps >= 0) || math.IsInf(gbps, 0) {
		return Rate{}, fmt.Errorf("%q is not a link rate", s)
	}
	return Rate{gbps, int(lanes), Speed(cmp.Or(strings.TrimSpace(speed), "SDR"))}, nil
}

// DataGbps is what is left for data after encoding overhead. With the
// speed unknown, it takes the link for the slowest 4X that has this rate.
func (r Rate) DataGbps() float64 {
	for _, g := range generations {
		if g.speed == r.Speed || r.Speed == "" && 4*g.laneGbps == r.Gbps {
			return r.Gbps * g.efficiency
		}
	}
	return r.Gbps
}

// Name gives the width and the speed, as in "4X EDR", as far as they are known.
func (r Rate) Name() string {
	if r.Lanes == 0 {
		return string(r.Speed)
	}
	return fmt.Sprintf("%dX %s", r.Lanes, r.Speed)
}

func (r Rate) String() string {
	if r.Name() == "" {
		return fmt.Sprintf("%g Gb/s", r.Gbps)
	}
	return fmt.Sprintf("%g Gb/s (%s)", r.Gbps, r.Name())
}

// Abilities are the widths and speeds that a port supports, or has enabled.
type Abilities struct {
	Lanes  []int   `json:"lanes"`
	Speeds []Speed `json:"speeds"`
}

// Best returns the highest rate that two ports have in common.
func (a Abilities) Best(other Abilities) (Rate, bool) {
	var lanes int
	var speed Speed
	for _, n := range a.Lanes {
		if slices.Contains(other.Lanes, n) {
			lanes = max(lanes, n)
		}
	}
	for _, s := range a.Speeds {
		if slices.Contains(other.Speeds, s) && s.rank() > speed.rank() {
			speed = s
		}
	}
	return RateOf(lanes, speed)
}
