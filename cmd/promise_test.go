package cmd

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/policy"
)

// offered gives a line for each name that a script or a configuration can rely on.
func offered() (lines []string) {
	for _, command := range wholeApp().Commands {
		lines = append(lines, "command "+command.Name)
		for _, flag := range command.Flags {
			valued, ok := flag.(cli.DocGenerationFlag)
			for _, name := range flag.Names() {
				lines = append(lines, fmt.Sprintf("flag %s %s, takes a value: %t", command.Name, name, ok && valued.TakesValue()))
			}
		}
		for _, f := range formatsOf(command) {
			lines = append(lines, fmt.Sprint("format ", command.Name, " ", f.name))
		}
	}
	for _, s := range policy.Settings() {
		lines = append(lines, "setting "+s.Name)
	}
	for _, id := range policy.Requirable() {
		lines = append(lines, "check "+string(id))
	}
	for _, f := range finding.Templates() {
		lines = append(lines, "finding "+string(f.ID))
	}
	slices.Sort(lines)
	return lines
}

func TestTheInterfaceOnlyGrows(t *testing.T) {
	const promised = "testdata/interface.list"
	content, err := os.ReadFile(promised)
	if err != nil {
		t.Fatal(err)
	}
	now := offered()
	for line := range strings.Lines(string(content)) {
		if !slices.Contains(now, strings.TrimSpace(line)) {
			t.Fatalf("gone or changed, which breaks scripts: %s", line)
		}
	}
	keepCurrent(t, promised, func(string) string { return strings.Join(now, "\n") + "\n" })
}

func TestEveryFindingHasAnIDOfItsOwnAndAllItsWords(t *testing.T) {
	seen := map[finding.ID]bool{}
	for _, f := range finding.Templates() {
		if seen[f.ID] || !regexp.MustCompile(`^[a-z]+(-[a-z]+)+$`).MatchString(string(f.ID)) {
			t.Errorf("the id %q is taken, or misspelt", f.ID)
		}
		seen[f.ID] = true
		if f.Severity.Rank() < 0 || f.Affects == "" || f.Title == "" || len(f.Title) > 70 || f.Why == "" || f.Alarms() && len(f.Fix) == 0 {
			t.Errorf("%s lacks a part, or its title does not fit a line: %+v", f.ID, f)
		}
	}
}

// keeps FILE: the last command's JSON holds all that the file does. Its prose may differ, and it may hold more.
func keeps(ts *testscript.TestScript, negated bool, args []string) {
	var before, now any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[0])), &before))
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &now))
	if lost := firstLoss("", before, now, prose); (lost != "") != negated {
		ts.Fatalf("against %s: %q", args[0], lost)
	}
}

var prose = []string{"summary", "title", "seen", "why", "causes", "fix", "reason", "next"}

// firstLoss lets the values of the keys in prose change.
func firstLoss(path string, before, now any, prose []string) string {
	switch before := before.(type) {
	case map[string]any:
		now, _ := now.(map[string]any)
		for key, value := range before {
			reworded := slices.Contains(prose, key) && fmt.Sprintf("%T", value) == fmt.Sprintf("%T", now[key])
			if lost := firstLoss(path+"."+key, value, now[key], prose); lost != "" && !reworded {
				return lost
			}
		}
	case []any:
		now, isList := now.([]any)
		if !isList {
			return path + " is no list"
		}
		for i, item := range before {
			if len(before) == 1 && len(now) == 1 { // to name the key
				return firstLoss(path+"[0]", item, now[0], prose)
			}
			if !slices.ContainsFunc(now, func(other any) bool { return firstLoss("", item, other, prose) == "" }) {
				return fmt.Sprintf("%s[%d] was %v", path, i, item)
			}
		}
	default:
		if before != now {
			return fmt.Sprintf("%s was %v, and is %v", path, before, now)
		}
	}
	return ""
}
