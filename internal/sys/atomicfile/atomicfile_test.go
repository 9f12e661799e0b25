package atomicfile_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/ibdoctor/ibdoctor/internal/sys/atomicfile"
)

func TestAReaderOfTheOldFileSeesAllOfIt(t *testing.T) {
	name := filepath.Join(t.TempDir(), "file")
	if err := atomicfile.Write(name, atomicfile.Bytes([]byte("old")), 0o644, time.Minute); err != nil {
		t.Fatal(err)
	}
	reader, err := os.Open(name)
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	if err := atomicfile.Write(name, atomicfile.Bytes([]byte("new")), 0o644, time.Minute); err != nil {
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
	err := atomicfile.WriteVia(filepath.Join(dir, "temporary"), filepath.Join(dir, "missing", "file"), atomicfile.Bytes(nil), 0o644)
	if entries, _ := os.ReadDir(dir); err == nil || len(entries) != 0 {
		t.Errorf("got %v, and left %v", err, entries)
	}
}

func TestALinkLeadsToItsFileButNotIntoAStream(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	stream, err := os.Create(filepath.Join(dir, "redirected"))
	if err != nil || os.Symlink("dated", filepath.Join(dir, "latest")) != nil {
		t.Fatal(err)
	}
	defer stream.Close()
	if target, replaceable := atomicfile.Target(filepath.Join(dir, "latest")); !replaceable || target != filepath.Join(dir, "dated") {
		t.Errorf("got %s, %t", target, replaceable)
	}
	for _, name := range []string{os.DevNull, fmt.Sprint("/dev/fd/", stream.Fd())} {
		if target, replaceable := atomicfile.Target(name); replaceable || target != name {
			t.Errorf("%s would be replaced, as %s", name, target)
		}
	}
}
