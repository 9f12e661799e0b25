package ib

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Speed is the signalling generation of one lane, such as "EDR".
type Speed string

// A Rate is what a link has trained to.
type Rate struct {
	Gbps  float64 `json:"gbps"` // as marketed: 40 for 4X QDR
	Lanes int     `json:"lanes"`
	Speed Speed   `json:"speed"`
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
	if speed = strings.TrimSpace(speed); speed == "" {
		speed = "SDR"
	}
	return Rate{gbps, int(lanes), Speed(speed)}, nil
}

// DataGbps is what is left for data once the line code is paid for.
func (r Rate) DataGbps() float64 {
	switch r.Speed {
	case "SDR", "DDR", "QDR":
		return r.Gbps * 8 / 10
	case "FDR":
		return r.Gbps * 64 / 66
	default: // FDR10, and EDR onward, are marketed by their data rate
		return r.Gbps
	}
}

func (r Rate) String() string { return fmt.Sprintf("%g Gb/s (%dX %s)", r.Gbps, r.Lanes, r.Speed) }
