package words

import "testing"

func TestNearestSuggestsOnlyWhatIsNear(t *testing.T) {
	valid := []string{"json", "from", "format", "verbose", "expect-ports", "expect-rate"}
	for typed, want := range map[string]string{
		"jsn": "json", "JSNO": "json", "fromat": "format", "verb": "verbose", "expect_port": "expect-ports", "rate": "expect-rate",
		"foo": "", "quiet": "", "x": "", "": "",
	} {
		if got, ok := Nearest(typed, valid); got != want || ok != (want != "") {
			t.Errorf("%q: got %q, %t", typed, got, ok)
		}
	}
}
