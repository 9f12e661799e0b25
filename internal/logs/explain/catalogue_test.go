package explain

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/logs"
)

// lastMessage reads a text as explain does, and returns what its last line was taken for.
func lastMessage(t *testing.T, text string) *message {
	t.Helper()
	var head, last *message
	_, err := logs.Scan(strings.NewReader(text), func(r logs.Record) {
		if last = new(reader).read(r, head); last != nil && last.entry.role != detail {
			head = last
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	return last
}

func TestEachExampleFindsItsOwnEntry(t *testing.T) {
	for l, e := range entries {
		example := l.exampleOf(e)
		switch m := lastMessage(t, example); {
		case m == nil:
			t.Errorf("%s: %q matches nothing, or has no keyword of package logs", l.name, example)
		case m.entry != e:
			t.Errorf("%s: %q is taken by %s: %q", l.name, example, m.layer.name, m.entry.pattern)
		}
	}
}

func TestEachEntryIsComplete(t *testing.T) {
	for l, e := range entries {
		if e.source == "" || l.project == "" {
			t.Errorf("%s: %q has no source", l.name, e.example)
		}
		if silent := slices.Contains([]role{aside, restart, detail}, e.role); silent != (e.outcome == nil) {
			t.Errorf("%s: %q: an entry has an outcome if and only if it can open an incident", l.name, e.example)
		}
		if e.outcome == nil {
			continue
		}
		got := findings(t, l.exampleOf(e))
		if len(got) != 1 {
			t.Errorf("%s: %q gives %q", l.name, e.example, ids(got))
			continue
		}
		if f := got[0]; f.Alarms() && len(f.Fix) == 0 || len(f.Causes) > mostCauses || len(f.Causes) > len(f.Fix) {
			t.Errorf("%s: %q needs a next step, and a test for each of at most four causes: %+v", l.name, e.example, f)
		}
	}
}

func TestEachPatternCanBeFound(t *testing.T) {
	check := func(p pattern) {
		if slices.ContainsFunc(p.clues(), func(text string) bool { return len(text) < shortestClue }) {
			t.Errorf("%q: each alternative needs %d plain characters outside any group, and has %q", p, shortestClue, p.clues())
		}
	}
	for _, l := range catalogue {
		regexp.MustCompile(string(l.complaint))
		regexp.MustCompile(string(l.speaker))
		if l.speaker != "" && l.speaker[0] != '^' {
			check(l.speaker)
		}
	}
	for _, e := range entries {
		if e.role != detail {
			check(e.pattern)
		}
	}
}

func TestClues(t *testing.T) {
	for p, want := range map[pattern]string{
		`Link (up|down) on port \d+`: " on port ",
		`ab?cde|x\.y\.z+w`:           "cde|x.y.z",
		`[(|\]]abc{2}de`:             "ab",
		`(?i)^Fatal\b.*(a|[)])s`:     "fatal",
	} {
		if got := strings.Join(p.clues(), "|"); got != want {
			t.Errorf("%q has the clues %q, want %q", p, got, want)
		}
	}
}

func TestTheIndexHidesNoMatch(t *testing.T) {
	var lines []string
	for l, e := range entries {
		lines = append(lines, strings.Split(e.example+"\n"+l.exampleOf(e), "\n")...)
	}
	index := &arrangement().entries
	for _, text := range lines {
		offered := map[*entry]bool{}
		for at := range index.candidates(strings.ToLower(text)) {
			offered[at.entry] = true
		}
		for _, item := range index.items {
			if !offered[item.value.entry] && item.compiled().MatchString(text) {
				t.Errorf("%q matches %q, and is not offered it", text, item.value.pattern)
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
