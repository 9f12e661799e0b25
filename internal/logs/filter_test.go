package logs_test

import (
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/ibdoctor/ibdoctor/internal/logs"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog/layers"
)

// Whatever the sizes of the reads, and wherever a block ends, each word is found on its own line.
func TestEveryKeywordIsFoundAtAnyOffset(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var log strings.Builder
	var want []int
	lines := 0
	for word := range layers.Keywords {
		for range random.IntN(30) {
			lines++
			log.WriteString(strings.Repeat("other text ", random.IntN(30)) + []string{".\n", ".\r\n", ".\r"}[random.IntN(3)])
		}
		lines++
		want = append(want, lines)
		log.WriteString(strings.Repeat("x", 90+random.IntN(8)) + " " + strings.ReplaceAll(word, "#", "7") + "x\n")
	}
	for _, r := range []io.Reader{strings.NewReader(log.String()), iotest.OneByteReader(strings.NewReader(log.String()))} {
		var got []int
		if n, err := layers.Filter().Scan(r, func(r logs.Record) { got = append(got, r.Line) }); err != nil || n != lines || !slices.Equal(got, want) {
			t.Errorf("found %d of %d words in %d of %d lines: %v", len(got), len(want), n, lines, err)
		}
	}
}
