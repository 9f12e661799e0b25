package finding_test

import (
	"os/exec"
	"testing"

	"github.com/ibdoctor/ibdoctor/internal/finding"
)

func TestAShellReadsAQuotedWordBack(t *testing.T) {
	for _, word := range []string{"mlx5_0", "", "a b", "it's", "a$(echo x)b", "a;b", "*", "~", "a\nb", `\'"`} {
		out, err := exec.Command("sh", "-c", "printf '[%s]' "+finding.Quote(word)).Output()
		if string(out) != "["+word+"]" {
			t.Errorf("%q came back as %q, %v", word, out, err)
		}
	}
}

func TestATemplateIsNotChangedByItsUse(t *testing.T) {
	template := finding.Finding{Seen: make([]string, 0, 4), Fix: []finding.Step{finding.Run("Look.", "ls NAME")}}
	first, second := template.Saw("one").Fill("NAME", "a"), template.Saw("two").Fill("NAME", "b")
	if first.Seen[0] != "one" || first.Fix[0].Command != "ls a" || second.Fix[0].Command != "ls b" {
		t.Errorf("got %+v and %+v", first, second)
	}
}

func TestAStepSurvivesAsText(t *testing.T) {
	for _, step := range []finding.Step{finding.Do("Reseat it."), finding.Run("Load it.", "sudo modprobe ib_umad"), finding.Run("Look.", "ls "+finding.Quote("a  # b"))} {
		var read finding.Step
		text, _ := step.MarshalText()
		if err := read.UnmarshalText(text); err != nil || read != step {
			t.Errorf("%q is read as %+v (%v)", text, read, err)
		}
	}
}

func TestAPlaceholderIsAWholeWord(t *testing.T) {
	f := finding.Finding{Fix: []finding.Step{finding.Run("Look.", "ls NAME DEVICE_NAME NAMES /x/NAME:NAME")}}.Fill("NAME", "a")
	if got := f.Fix[0].Command; got != "ls a DEVICE_NAME NAMES /x/a:a" {
		t.Errorf("got %q", got)
	}
}
