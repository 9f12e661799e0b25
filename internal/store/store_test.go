package store

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/ibdoctor/ibdoctor/internal/host"
)

func TestAnUnreadableFileIsNeverOverwritten(t *testing.T) {
	testUnreadable(t, Dir(t.TempDir()).Host(host.NewFacts()), "ibdoctor_state", "cards")
	testUnreadable(t, Dir(t.TempDir()).Fabric(), "ibdoctor_fabric_state", "subnets")
}

func testUnreadable[S any](t *testing.T, file File[S], formatKey, listKey string) {
	t.Helper()
	state := func(format int, list string) string {
		return fmt.Sprintf(`{%q: %d, %q: %s`, formatKey, format, listKey, list)
	}
	for content, aside := range map[string]bool{"": true, state(1, "["): true, "{}": true, state(1, "7}"): true, state(2, "7}"): false} {
		if err := os.WriteFile(file.Path(), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		called := false
		outcome := file.Update(t.Context(), func(*S) { called = true })
		kept := file.Path()
		if aside {
			kept += ".damaged"
		}
		if after, err := os.ReadFile(kept); string(after) != content || err != nil || !called || outcome.Damaged != aside {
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
