package cmd

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ibdoctor/ibdoctor/internal/explain"
)

// keepCurrent checks that rewriting a page changes nothing, or with -update saves the result.
func keepCurrent(t *testing.T, page string, rewrite func(string) string) {
	t.Helper()
	old, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	current := rewrite(string(old))
	if *update {
		err = os.WriteFile(page, []byte(current), 0o644)
	} else if diff := cmp.Diff(string(old), current); diff != "" {
		err = fmt.Errorf("%s is out of date; run go test ./cmd -update\n%s", page, diff)
	}
	if err != nil {
		t.Error(err)
	}
}

func TestExamplesShowRealOutput(t *testing.T) {
	example := regexp.MustCompile("(?s)```console\n\\$ ibdoctor ([^\n]*)\n.*?```")
	pages, _ := filepath.Glob("../docs/*.md")
	examples := 0
	for _, page := range append(pages, "../README.md") {
		keepCurrent(t, page, func(text string) string {
			return example.ReplaceAllStringFunc(text, func(block string) string {
				examples++
				line := example.FindStringSubmatch(block)[1]
				var out strings.Builder
				if err := (&invocation{stdout: &out}).run(strings.Fields(line)); err != nil {
					t.Errorf("%s: %s: %v", page, line, err)
				}
				return "```console\n$ ibdoctor " + line + "\n" + out.String() + "```"
			})
		})
	}
	if examples == 0 {
		t.Error("found no example")
	}
}

func TestEveryFindingIsListed(t *testing.T) {
	keepCurrent(t, "../docs/findings.md", func(text string) string {
		const rule = "| Id | Severity | Affects | Title |\n|---|---|---|---|\n"
		heading, _, _ := strings.Cut(text, rule)
		lines := []string{heading, rule}
		for _, f := range allFindings() {
			lines = append(lines, fmt.Sprintf("| `%s` | %s | %s | %s |\n", f.ID, f.Severity, f.Affects, f.Title))
		}
		return strings.Join(lines, "")
	})
}

func TestEveryMessageIsListed(t *testing.T) {
	keepCurrent(t, "../docs/messages.md", func(text string) string {
		introduction, _, _ := strings.Cut(text, "\n## ")
		lines := []string{introduction}
		layer := ""
		for _, m := range explain.Messages() {
			if m.Layer != layer {
				layer = m.Layer
				lines = append(lines, fmt.Sprintf("\n## %s\n\n| Example | Meaning | Finding | Source in %s |\n|---|---|---|---|\n", layer, m.Project))
			}
			example := strings.NewReplacer("|", `\|`, "`", "'", "\n", "`<br>`").Replace(m.Example)
			lines = append(lines, fmt.Sprintf("| `%s` | %s | `%s` | `%s` |\n", example, m.Title, m.ID, m.Source))
		}
		return strings.Join(lines, "")
	})
}
