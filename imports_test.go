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

// layers orders the directories. A package may not import from a later row.
// A directory includes its subdirectories.
var layers = [][]string{
	{"fact", "ib", "hw", "sysfs", "umad", "firmware", "fixtures"},
	{"internal/sys", "internal/group", "internal/words", "internal/input", "internal/finding", "internal/hostlist"},
	{"internal/policy", "internal/verdict", "internal/alarm"},
	{"internal/host", "internal/subnet", "internal/logs", "internal/flash"},
	{"internal/recognise", "internal/terms", "internal/store", "internal/selftest"},
	{"internal/report", "internal/dropin"},
	{"internal/fleet"},
	{"internal/render"},
	{"cmd"},
	{".", "e2e"},
}

func isUnder(dir string, roots []string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return dir == root || strings.HasPrefix(dir, root+"/") })
}

func layerOf(dir string) int {
	return slices.IndexFunc(layers, func(row []string) bool { return isUnder(dir, row) })
}

// importsByPackage returns the imports of each package of the product, without those of its tests.
func importsByPackage(t *testing.T) map[string][]string {
	t.Helper()
	imports := map[string][]string{}
	err := filepath.WalkDir(".", func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		if dir == "scripts" || dir != "." && strings.HasPrefix(entry.Name(), ".") {
			return filepath.SkipDir
		}
		if pkg, err := build.ImportDir(dir, 0); err == nil {
			imports[dir] = pkg.Imports
		}
		return nil
	})
	if err != nil || imports["cmd"] == nil {
		t.Fatalf("found %d packages: %v", len(imports), err)
	}
	return imports
}

func TestImportsRunOneWay(t *testing.T) {
	for dir, imports := range importsByPackage(t) {
		if layerOf(dir) < 0 {
			t.Errorf("%s has no place in layers", dir)
		}
		for _, path := range imports {
			if other, ours := strings.CutPrefix(path, module); ours && layerOf(other) > layerOf(dir) {
				t.Errorf("%s imports %s, which is in a later layer", dir, other)
			}
		}
	}
}
