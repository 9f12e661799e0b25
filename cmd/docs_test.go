package cmd

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/logs/explain"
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

// exampleOutput runs the arguments of an example, which may end in "| head -n N".
func exampleOutput(t *testing.T, line string) string {
	t.Helper()
	args, count, shortened := strings.Cut(line, " | head -n ")
	var out strings.Builder
	if err := (&invocation{stdout: &out, pipeWidth: 80}).run(strings.Fields(args)); err != nil {
		t.Errorf("%s: %v", line, err)
	}
	lines := slices.Collect(strings.Lines(out.String()))
	if shortened {
		n, err := strconv.Atoi(count)
		if err != nil || n >= len(lines) {
			t.Fatalf("%s: the output has %d lines", line, len(lines))
		}
		lines = lines[:n]
	}
	return strings.Join(lines, "")
}

func TestExamplesShowRealOutput(t *testing.T) {
	example := regexp.MustCompile("(?s)```console\n\\$ ibdoctor ([^\n]*)\n.*?```")
	examples := 0
	for page := range pages(t) {
		keepCurrent(t, page, func(text string) string {
			return example.ReplaceAllStringFunc(text, func(block string) string {
				examples++
				line := example.FindStringSubmatch(block)[1]
				return "```console\n$ ibdoctor " + line + "\n" + exampleOutput(t, line) + "```"
			})
		})
	}
	if examples == 0 {
		t.Error("found no example")
	}
}

func TestEveryFindingIsListed(t *testing.T) {
	keepCurrent(t, "../docs/reference/findings.md", func(text string) string {
		const rule = "| Id | Severity | Affects | Title |\n|---|---|---|---|\n"
		heading, _, _ := strings.Cut(text, rule)
		lines := []string{heading, rule}
		for _, f := range finding.Templates() {
			lines = append(lines, fmt.Sprintf("| `%s` | %s | %s | %s |\n", f.ID, f.Severity, f.Affects, f.Title))
		}
		return strings.Join(lines, "")
	})
}

func TestEveryMessageIsListed(t *testing.T) {
	keepCurrent(t, "../docs/reference/messages.md", func(text string) string {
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

// pages returns the manual, by path.
func pages(t *testing.T) map[string]string {
	t.Helper()
	paths := []string{"../README.md", "../CHANGELOG.md"}
	err := filepath.WalkDir("../docs", func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) == ".md" {
			paths = append(paths, path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	texts := map[string]string{}
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		texts[path] = string(content)
	}
	return texts
}

func TestLinksLeadSomewhere(t *testing.T) {
	link, punctuation := regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`), regexp.MustCompile(`[^\w\n #-]`)
	packaged := regexp.MustCompile(`^\.\./(docs/|README\.md$|CHANGELOG\.md$|LICENSE$)`)
	for page, text := range pages(t) {
		for _, m := range link.FindAllStringSubmatch(text, -1) {
			target := filepath.Join(filepath.Dir(page), m[1])
			if m[1] == "" {
				target = page
			}
			content, err := os.ReadFile(target)
			anchors := strings.ReplaceAll(strings.ToLower(punctuation.ReplaceAllString(string(content), "")), " ", "-")
			if err != nil || m[2] != "" && !strings.Contains(anchors, "#-"+m[2]+"\n") {
				t.Errorf("%s: %s leads nowhere", page, m[0])
			}
			if !packaged.MatchString(target) {
				t.Errorf("%s: %s leads to a file that the packages do not hold beside the manual", page, m[0])
			}
		}
	}
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	const readme = "../README.md"
	manual := pages(t)
	for page := range manual {
		if page != readme && !strings.Contains(manual[readme], "]("+strings.TrimPrefix(page, "../")+")") {
			t.Errorf("the README has no link to %s", page)
		}
	}
}

func TestThePagesUseOnlyFlagsThatExist(t *testing.T) {
	app, checked := wholeApp(), 0
	quoted := regexp.MustCompile(`'[^']*'|"[^"]*"`) // may hold another program's flags
	for page, text := range pages(t) {
		for _, m := range regexp.MustCompile("ibdoctor ([a-z-]+)( [^|&`#>\n]*)").FindAllStringSubmatch(text, -1) {
			command := app.Command(m[1])
			if command == nil || command.SkipFlagParsing {
				continue
			}
			for _, used := range regexp.MustCompile(` --?([a-z][a-z-]*)`).FindAllStringSubmatch(quoted.ReplaceAllString(m[2], ""), -1) {
				checked++
				if used[1] != "help" && !slices.ContainsFunc(command.Flags, func(f cli.Flag) bool { return slices.Contains(f.Names(), used[1]) }) {
					t.Errorf("%s: %s has no%s", page, m[1], used[0])
				}
			}
		}
	}
	if checked == 0 {
		t.Error("found no flag")
	}
}
