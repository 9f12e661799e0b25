package explain

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"testing"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/logs"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog/layers"
)

// lastMessage reads a text as explain does, and returns what its last line was taken for.
func lastMessage(t *testing.T, text string) *message {
	t.Helper()
	var head, last *message
	_, err := layers.Filter().Scan(strings.NewReader(text), func(r logs.Record) {
		if last = new(classifier).read(r, head); last != nil && last.entry.Role != catalog.Detail {
			head = last
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	return last
}

func TestEachExampleFindsItsOwnEntry(t *testing.T) {
	for l, e := range layers.Entries {
		example := exampleOf(l, e)
		switch m := lastMessage(t, example); {
		case m == nil:
			t.Errorf("%s: %q matches nothing, or has no keyword: add one to its layer", l.Name, example)
		case m.entry != e:
			t.Errorf("%s: %q is taken by %s: %q", l.Name, example, m.layer.Name, m.entry.Pattern)
		}
	}
}

func TestEachEntryIsComplete(t *testing.T) {
	for l, e := range layers.Entries {
		if e.Source == "" || l.Project == "" {
			t.Errorf("%s: %q has no source", l.Name, e.Example)
		}
		if silent := slices.Contains([]catalog.Role{catalog.Context, catalog.Restart, catalog.Detail}, e.Role); silent != (e.Outcome == nil) {
			t.Errorf("%s: %q: an entry has an outcome if and only if it can open an incident", l.Name, e.Example)
		}
		if e.Outcome == nil {
			continue
		}
		got := findings(t, exampleOf(l, e))
		if len(got) != 1 {
			t.Errorf("%s: %q gives %q", l.Name, e.Example, ids(got))
			continue
		}
		if f := got[0]; f.Alarms() && len(f.Fix) == 0 || len(f.Causes) > catalog.MaxCauses || len(f.Causes) > len(f.Fix) {
			t.Errorf("%s: %q needs a next step, and a test for each of at most four causes: %+v", l.Name, e.Example, f)
		}
	}
}

func TestEachPatternCanBeFound(t *testing.T) {
	check := func(p catalog.Pattern) {
		if slices.ContainsFunc(literalsOf(p), func(text string) bool { return len(text) < minLiteral }) {
			t.Errorf("%q: each alternative needs %d plain characters outside any group, and has %q", p, minLiteral, literalsOf(p))
		}
	}
	for _, l := range layers.All {
		regexp.MustCompile(string(l.Errors))
		regexp.MustCompile(string(l.Prefix))
		if l.Prefix != "" && l.Prefix[0] != '^' {
			check(l.Prefix)
		}
	}
	for _, e := range layers.Entries {
		if e.Role != catalog.Detail {
			check(e.Pattern)
		}
	}
}

func TestLiterals(t *testing.T) {
	for p, want := range map[catalog.Pattern]string{
		`Link (up|down) on port \d+`: " on port ",
		`ab?cde|x\.y\.z+w`:           "cde|x.y.z",
		`[(|\]]abc{2}de`:             "ab",
		`(?i)^Fatal\b.*(a|[)])s`:     "fatal",
	} {
		if got := strings.Join(literalsOf(p), "|"); got != want {
			t.Errorf("%q has the clues %q, want %q", p, got, want)
		}
	}
}

// lacksPlainText rules a match out more cheaply than the regular expression can. It shares no code with the index.
func lacksPlainText(line string, tree *syntax.Regexp) bool {
	switch tree.Op {
	case syntax.OpLiteral:
		return tree.Flags&syntax.FoldCase == 0 && !strings.Contains(line, string(tree.Rune))
	case syntax.OpConcat, syntax.OpCapture:
		return slices.ContainsFunc(tree.Sub, func(part *syntax.Regexp) bool { return lacksPlainText(line, part) })
	case syntax.OpAlternate:
		return !slices.ContainsFunc(tree.Sub, func(choice *syntax.Regexp) bool { return !lacksPlainText(line, choice) })
	default:
		return false
	}
}

func TestTheIndexHidesNoMatch(t *testing.T) {
	var lines []string
	for l, e := range layers.Entries {
		lines = append(lines, strings.Split(e.Example+"\n"+exampleOf(l, e), "\n")...)
	}
	index := &allMatchers().entries
	slices.Sort(lines)
	for _, text := range slices.Compact(lines) {
		offered := map[*catalog.Entry]bool{}
		for at := range index.candidates(strings.ToLower(text)) {
			offered[at.entry] = true
		}
		for _, item := range index.items {
			if !offered[item.value.entry] && !lacksPlainText(text, item.tree()) && item.compiled().MatchString(text) {
				t.Errorf("%q matches %q, and is not offered it", text, item.value.entry.Pattern)
			}
		}
	}
}

func TestFindingsElsewhereAreNoWorseThanWarnings(t *testing.T) {
	for _, f := range finding.Templates() {
		if f.Scope == finding.Elsewhere && f.Severity == finding.Critical {
			t.Errorf("%s is critical", f.ID)
		}
	}
}

func TestTheQuickSearchForFaultsMissesNone(t *testing.T) {
	for _, example := range AllExamples() {
		log, err := layers.Filter().Read("", strings.NewReader(example))
		if err != nil {
			t.Fatal(err)
		}
		facts := &host.Facts{Log: fact.Known(log)}
		if got, want := Faults(facts), OfHost(facts).faults(); len(got) != len(want) {
			t.Errorf("%q gives %d faults, want %d", example, len(got), len(want))
		}
	}
}
