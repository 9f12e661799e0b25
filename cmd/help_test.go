package cmd

import (
	"os/exec"
	"strings"
	"testing"
)

func printed(t *testing.T, args ...string) string {
	t.Helper()
	var out strings.Builder
	if err := (&invocation{stdout: &out, pipeWidth: 80}).run(args); err != nil {
		t.Fatalf("%q: %v", args, err)
	}
	return out.String()
}

func TestHelpHasExamplesAndFits(t *testing.T) {
	lines := [][]string{{"--help"}}
	for _, command := range wholeApp().Commands {
		lines = append(lines, []string{"help", command.Name})
	}
	for _, args := range lines {
		help := printed(t, args...)
		for line := range strings.SplitSeq(help, "\n") {
			if len(line) > 80 {
				t.Errorf("%q has a line of %d columns: %s", args, len(line), line)
			}
		}
		_, examples, _ := strings.Cut(help, "\nExamples:\n")
		examples, _, _ = strings.Cut(examples, "\n\n")
		if !strings.HasPrefix(examples, "  ") || strings.Count(examples, "ibdoctor") < 2 {
			t.Errorf("%q must end its description with an indented block of examples:\n%s", args, help)
		}
	}
}

func TestManualSaysAllThatTheHelpDoes(t *testing.T) {
	if _, err := exec.LookPath("groff"); err != nil {
		t.Skip("needs groff")
	}
	var warnings strings.Builder
	groff := exec.Command("groff", "-man", "-ww", "-Tutf8", "-P-cbou")
	groff.Stdin, groff.Stderr = strings.NewReader(printed(t, "manual")), &warnings
	page, err := groff.Output()
	if err != nil || warnings.Len() > 0 {
		t.Fatalf("%v\n%s", err, &warnings)
	}
	unwrap := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	manual := unwrap(string(page))
	for _, command := range wholeApp().Commands {
		phrases := []string{command.UsageText, command.Description}
		for _, flag := range command.VisibleFlags() {
			phrases = append(phrases, flag.String())
		}
		for _, phrase := range phrases {
			if !strings.Contains(manual, unwrap(phrase)) {
				t.Errorf("the manual lacks %q", phrase)
			}
		}
	}
}
