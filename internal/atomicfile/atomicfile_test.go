package atomicfile_test

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/ibdoctor/ibdoctor/internal/atomicfile"
)

func TestAReaderOfTheOldFileSeesAllOfIt(t *testing.T) {
	name := filepath.Join(t.TempDir(), "file")
	if err := atomicfile.Write(name, []byte("old"), 0o644); err != nil {
		t.Fatal(err)
	}
	reader, err := os.Open(name)
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	if err := atomicfile.Write(name, []byte("new"), 0o644); err != nil {
		t.Fatal(err)
	}
	before, _ := io.ReadAll(reader)
	after, _ := os.ReadFile(name)
	if entries, _ := os.ReadDir(filepath.Dir(name)); string(before) != "old" || string(after) != "new" || len(entries) != 1 {
		t.Errorf("read %q and then %q, among %v", before, after, entries)
	}
}

func TestAFailureLeavesNothingBehind(t *testing.T) {
	dir := t.TempDir()
	err := atomicfile.WriteVia(filepath.Join(dir, "temporary"), filepath.Join(dir, "missing", "file"), nil, 0o644)
	if entries, _ := os.ReadDir(dir); err == nil || len(entries) != 0 {
		t.Errorf("got %v, and left %v", err, entries)
	}
}
