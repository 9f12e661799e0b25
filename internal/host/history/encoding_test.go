package history

import (
	"errors"
	"strings"
	"testing"

	"github.com/ibdoctor/ibdoctor/internal/subnet/link"
)

func TestAStateOverItsLimitsIsDamaged(t *testing.T) {
	list := func(element string, count int) string {
		return "[" + strings.Repeat(element+",", count) + element + "]"
	}
	for _, field := range []string{
		`"cards":[{"changes":` + list("null", 200_000) + `}]`,
		`"cards":` + list("{}", maxCardsAndPorts),
		`"cards":[{"ports":` + list("{}", maxCardsAndPorts) + `}]`,
		`"cards":[{"errors":{"rises":{"a":` + list("{}", link.MaxRises) + `}}}]`,
		`"alarms":` + list("{}", maxAlarms),
		`"log":{"fresh":` + list("{}", maxMarks) + `}`,
	} {
		if _, err := Decode([]byte(`{"ibdoctor_state":1,` + field + "}")); !errors.Is(err, ErrDamaged) {
			t.Errorf("%.40s: got %v", field, err)
		}
	}
}
