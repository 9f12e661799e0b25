package history

import (
	"errors"
	"strings"
	"testing"
)

func TestAnOvergrownStateIsDamaged(t *testing.T) {
	list := func(element string, count int) string {
		return "[" + strings.Repeat(element+",", count) + element + "]"
	}
	for _, field := range []string{
		`"cards":[{"changes":` + list("null", 200_000) + `}]`,
		`"cards":` + list("{}", mostRemembered),
		`"cards":[{"ports":` + list("{}", mostRemembered) + `}]`,
		`"cards":[{"errors":{"rises":{"a":` + list("{}", mostRises) + `}}}]`,
		`"alarms":` + list("{}", mostAlarms),
		`"log":{"fresh":` + list("{}", mostMarks) + `}`,
	} {
		if _, err := decode([]byte(`{"ibdoctor_state":1,` + field + "}")); !errors.Is(err, ErrDamaged) {
			t.Errorf("%.40s: got %v", field, err)
		}
	}
}
