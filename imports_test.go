package main

import (
	"go/build"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/ibdoctor/ibdoctor/"

// layers is the architecture: a package may import only from the rows above its own.
var layers = [][]string{
	{"fact", "ib", "internal/sys/bounded", "internal/sys/child", "internal/group", "internal/sys/interrupt", "internal/sys/lazy", "fixtures/samples", "fixtures"},
	{"umad/mad", "internal/sys/atomicfile", "internal/finding", "internal/input"},
	{"sysfs", "umad", "firmware", "internal/logs", "internal/subnet"},
	{"internal/subnet/discover"},
	{"internal/host", "internal/policy"},
	{"internal/host/history", "internal/verdict"},
	{"internal/host/paste", "internal/logs/explain", "internal/flash"},
	{"internal/host/snapshot"},
	{"internal/host/source", "internal/host/health"},
	{"internal/subnet/cabling", "internal/dropin"},
	{"internal/report"},
	{"internal/fleet"},
	{"internal/fleet/fanout", "internal/render"},
	{"cmd"},
	{".", "e2e"},
}

// The rules judge facts and nothing else, so these packages cannot reach the outside.
var (
	pure = []string{"umad/mad", "internal/finding", "internal/subnet", "internal/policy", "internal/verdict", "internal/logs/explain", "internal/flash", "internal/host/health", "internal/subnet/cabling", "internal/report", "internal/host/paste", "internal/host/snapshot"}
	doIO = []string{"os", "os/exec", "net", "io/ioutil", module + "umad", module + "internal/sys/child"}
)

func layerOf(dir string) int {
	return slices.IndexFunc(layers, func(row []string) bool { return slices.Contains(row, dir) })
}

func TestImportsRunOneWay(t *testing.T) {
	seen := 0
	err := filepath.WalkDir(".", func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		if dir == "scripts" || dir != "." && strings.HasPrefix(entry.Name(), ".") {
			return filepath.SkipDir
		}
		if pkg, err := build.ImportDir(dir, 0); err == nil {
			seen++
			checkImports(t, dir, pkg.Imports)
		}
		return nil
	})
	if want := len(slices.Concat(layers...)); err != nil || seen != want {
		t.Errorf("found %d packages, and layers lists %d (%v)", seen, want, err)
	}
}

func checkImports(t *testing.T, dir string, imports []string) {
	t.Helper()
	if layerOf(dir) < 0 {
		t.Errorf("%s has no place in layers", dir)
	}
	isLibrary := !strings.HasPrefix(dir, "internal/") && layerOf(dir) < layerOf("cmd")
	for _, path := range imports {
		other, ours := strings.CutPrefix(path, module)
		switch {
		case ours && layerOf(other) >= layerOf(dir):
			t.Errorf("%s imports %s, which is not below it", dir, other)
		case ours && isLibrary && strings.HasPrefix(other, "internal/"):
			t.Errorf("%s is a library, and imports %s", dir, other)
		case slices.Contains(pure, dir) && slices.Contains(doIO, path):
			t.Errorf("%s must do no I/O, and imports %s", dir, path)
		}
	}
}
