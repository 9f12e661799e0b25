package subnet

import (
	"fmt"
	"slices"

	"github.com/ibdoctor/ibdoctor/ib"
)

// A Training is the rate of a link, beside the best that its two ends have in common.
type Training struct {
	Rate               ib.Rate
	Compared           bool // both ends have said what they can do
	Supported, Allowed ib.Rate
}

// TrainingOf compares a rate with what the two ends support, and with what they have enabled.
func TrainingOf(rate ib.Rate, supported, enabled [2]ib.Abilities) Training {
	t := Training{Rate: rate}
	t.Supported, t.Compared = supported[0].Best(supported[1])
	t.Allowed = t.Supported
	if allowed, ok := enabled[0].Best(enabled[1]); ok && !Slower(t.Supported, allowed) {
		t.Allowed = allowed
	}
	return t
}

// Training reports false if the link's rate is not known.
func (l *Link) Training() (Training, bool) {
	rate, known := l.Rate()
	return TrainingOf(rate, [2]ib.Abilities{l.A.Supported, l.B.Supported}, [2]ib.Abilities{l.A.Enabled, l.B.Enabled}), known
}

// Slower reports whether a rate has fewer lanes than another, or slower ones.
func Slower(rate, than ib.Rate) bool { return rate.Lanes < than.Lanes || rate.Speed.Below(than.Speed) }

// BelowSupported reports whether the hardware at both ends could do better.
func (t Training) BelowSupported() bool { return t.Compared && Slower(t.Rate, t.Supported) }

// BelowAllowed reports whether no setting accounts for that.
func (t Training) BelowAllowed() bool { return t.Compared && Slower(t.Rate, t.Allowed) }

// MaybeSplit reports whether the link may be one half of a split cable.
func (t Training) MaybeSplit() bool { return t.Rate.Lanes == 2 && !t.Rate.Speed.Below(t.Allowed.Speed) }

// OneLane leaves out NDR and later, which are split down to single lanes on purpose.
// From ibstat there is only the rate, and these can be nothing else: old ones cut 2.5 to 2.
func (t Training) OneLane() bool {
	if t.Rate.Lanes == 0 {
		return slices.Contains([]float64{2, 2.5, 14, 25}, t.Rate.Gbps)
	}
	return t.Rate.Lanes == 1 && t.Rate.Speed.Below("NDR")
}

// String words the shortfall of a link that is below what its ends support, or has one lane.
func (t Training) String() string {
	if !t.Compared {
		return fmt.Sprintf("it runs at %s: on one lane, where such ports have four", t.Rate)
	}
	contrast := fmt.Sprintf("it runs at %s, but both ends can do %s", t.Rate.Name(), t.Supported.Name())
	if t.Rate.Gbps == t.Supported.Gbps { // QDR and FDR10 differ only in their line code
		return fmt.Sprintf("%s: %g Gb/s of data instead of %g", contrast, t.Rate.DataGbps(), t.Supported.DataGbps())
	}
	return fmt.Sprintf("%s: %g Gb/s instead of %g", contrast, t.Rate.Gbps, t.Supported.Gbps)
}
