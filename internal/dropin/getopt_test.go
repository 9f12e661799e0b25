package dropin

import (
	"fmt"
	"math"
	"strings"
	"testing"
)

// readLine returns each option as it was set, and then the operands or the error.
func readLine(args []string) string {
	var said []string
	note := func(letter rune, name, value string, recent bool) option {
		return option{letter: letter, name: name, value: value, recent: recent, set: func(value string) error {
			said = append(said, name+"="+value)
			return nil
		}}
	}
	options := []option{note('p', "port", "N", false), note('l', "port_list", "", false), note('s', "short", "", false), note('S', "shy", "", true)}
	operands, err := (&getopt{options, args}).operands()
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(said, operands)
}

func TestGetopt(t *testing.T) {
	for line, want := range map[string]string{
		"a -sl b":            "[short= port_list=] [a b]",
		"-sp2s -p -s":        "[short= port=2s port=-s] []",
		"--port 1 --port=":   "[port=1 port=] []",
		"--port_ --sh --shy": "[port_list= short= shy=] []",
		"- -s -- -l --":      "[short=] [- -l --]",
		"--po":               "--po could be --port or --port_list",
		"--short=1":          "--short takes no value",
		"-sp":                "-p (--port) needs a value",
		"-sé":                "there is no flag -é",
		"--long":             "there is no flag --long",
	} {
		if got := readLine(strings.Fields(line)); got != want {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
	t.Setenv("POSIXLY_CORRECT", "")
	if got := readLine([]string{"-s", "a", "-l"}); got != "[short=] [a -l]" {
		t.Errorf("with POSIXLY_CORRECT: got %s", got)
	}
}

func TestNumbers(t *testing.T) {
	for text, want := range map[string]struct {
		signed   int64
		unsigned uint64
		whole    bool
	}{
		"":                     {0, 0, true},
		" \t+26":               {26, 26, true},
		"0X1a":                 {26, 26, true},
		"032":                  {26, 26, true},
		"4: ACTIVE":            {4, 4, false},
		"08":                   {0, 0, false},
		"0x":                   {0, 0, false},
		"-+1":                  {0, 0, false},
		"1_000":                {1, 1, false},
		"-1":                   {-1, math.MaxUint64, true},
		"0x8000000000000000":   {math.MaxInt64, 1 << 63, true},
		"-0x10000000000000000": {math.MinInt64, math.MaxUint64, false},
	} {
		if n := scanNumber(text, 0); n.signed() != want.signed || n.unsigned() != want.unsigned || n.valid() != want.whole {
			t.Errorf("%q: got %d, %d, %t; want %v", text, n.signed(), n.unsigned(), n.valid(), want)
		}
	}
}

func FuzzWords(f *testing.F) {
	f.Add("-sp2 --port=0x1a 0,1,5 Port=010 mlx5_0:1")
	f.Fuzz(func(t *testing.T, line string) {
		words := strings.Split(line, " ")
		readLine(words)
		for _, word := range words {
			new(sminfo).applySetting(word)
			splitTarget(word)
			_, _ = parseRoute(word)
			if to, err := parseLID(word); err == nil && !to.lid.Assigned() {
				t.Errorf("%q gave the LID %d", word, to.lid)
			}
			if rest := scanNumber(word, 0).rest; !strings.HasSuffix(word, rest) {
				t.Errorf("%q left %q", word, rest)
			}
		}
	})
}
