package cmd

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/ibdoctor/ibdoctor/internal/finding"
)

func TestFleetsPageShowsRealOutputAndEveryFinding(t *testing.T) {
	read := func(name string) string {
		content, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		return string(content)
	}
	page, stories := read("../docs/reference/fleet.md"), read("testdata/fleet.txtar")+read("testdata/fleet-image.txtar")+read("testdata/fleet-inventory.txtar")
	// The page shows a terminal, and the stories a pipe.
	unwrapped := func(text string) string { return strings.Join(strings.Fields(text), "") }
	examples := regexp.MustCompile("(?s)```text\n(.*?)```").FindAllStringSubmatch(page, -1)
	if len(examples) == 0 {
		t.Error("found no example")
	}
	for _, example := range examples {
		for excerpt := range strings.SplitSeq(example[1], "...\n") {
			if !strings.Contains(unwrapped(stories), unwrapped(excerpt)) {
				t.Errorf("no story prints:\n%s", excerpt)
			}
		}
	}
	for _, f := range finding.Templates() {
		needs := f.Kind().Needs
		if (needs == "comparison" || needs == "identity") && !strings.Contains(page, "`"+string(f.ID)+"`") {
			t.Errorf("%s is not on the page", f.ID)
		}
	}
}
