package store

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/host/history"
)

func TestAnUnreadableFileIsNeverOverwritten(t *testing.T) {
	for content, aside := range map[string]bool{
		"": true, `{"ibdoctor_state": 1, "cards": [`: true, "{}": true, `{"ibdoctor_state": 1, "cards": 7}`: true,
		`{"ibdoctor_state": 2, "cards": 7}`: false,
	} {
		dir := Dir(t.TempDir())
		if err := os.WriteFile(dir.File(), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		called := false
		outcome := dir.Update(t.Context(), host.NewFacts(), func(*history.State) { called = true })
		kept := dir.File()
		if aside {
			kept += ".damaged"
		}
		if after, err := os.ReadFile(kept); string(after) != content || err != nil || !called || errors.Is(outcome.ReadErr, history.ErrDamaged) != aside {
			t.Errorf("%q: %+v, and %s holds %q", content, outcome, kept, after)
		}
	}
}

func TestOnlyAnOverdueReaderIsStuck(t *testing.T) {
	dir := Dir(filepath.Join(t.TempDir(), "new"))
	working, workingErr := dir.NewReader(time.Hour)
	if _, stuck := dir.StuckReader(); stuck || workingErr != nil {
		t.Fatalf("one that has time left is stuck, or %v", workingErr)
	}
	late, err := dir.NewReader(-time.Second)
	if _, stuck := dir.StuckReader(); stuck || err != nil {
		t.Fatalf("one that nobody has told to end, and so is only suspended, is stuck, or %v", err)
	}
	err = late.Truncate(1)
	if overdue, stuck := dir.StuckReader(); !stuck || overdue < time.Second || err != nil {
		t.Fatalf("got %v, %v, %v", overdue, stuck, err)
	}
	working.Close()
	late.Close()
	_, stuck := dir.StuckReader()
	if left, _ := os.ReadDir(string(dir)); stuck || len(left) != 0 {
		t.Errorf("after their end: %v, and %v", stuck, left)
	}
}
