package cmd

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ibdoctor/ibdoctor/fixtures"
	"github.com/ibdoctor/ibdoctor/internal/finding"
)

func TestEveryCommandsFindingsAreRegistered(t *testing.T) {
	commands := [][]string{{"status"}, {"check"}, {"sm"}, {"pci"}, {"counters"}, {"explain"}, {"fabric"}, {"fw-check", introImage}, {"fw-info", introImage}}
	seen := map[finding.ID]bool{}
	for _, demo := range fixtures.Hosts() {
		for _, command := range commands {
			var out bytes.Buffer
			_ = (&invocation{stdout: &out, stderr: &out}).run(slices.Concat([]string{"demo", demo.Name, "--json"}, command)) // not every demo has a fabric
			var report struct{ Findings []finding.Finding }
			if err := json.Unmarshal(out.Bytes(), &report); err != nil && out.Len() > 0 {
				t.Fatalf("%s on %s: %v", command, demo.Name, err)
			}
			for _, f := range report.Findings {
				seen[f.ID] = true
				if _, registered := finding.Lookup(f.ID); !registered {
					t.Errorf("%s on %s gives %s, which is not registered", command, demo.Name, f.ID)
				}
			}
		}
	}
	if len(seen) < 10 {
		t.Errorf("the demos gave only %v", seen)
	}
}

// The demos reach only some rules. This shows that no other can make a finding or a kind but through the registry.
func TestNoCodeMakesAFindingOutsideTheRegistry(t *testing.T) {
	files := 0
	err := filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") || strings.Contains(path, "internal/finding/") {
			return err
		}
		positions := token.NewFileSet()
		file, err := parser.ParseFile(positions, path, nil, 0)
		if err == nil {
			files++
			for _, literal := range unregisteredLiterals(file) {
				t.Errorf("%s: start the finding from a registered kind", positions.Position(literal.Pos()))
			}
		}
		return err
	})
	if err != nil || files < 100 {
		t.Errorf("read %d files: %v", files, err)
	}
}

// unregisteredLiterals finds each Finding that is written out, and each Kind that is given an id but not registered.
func unregisteredLiterals(file *ast.File) (found []ast.Node) {
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.CallExpr:
			addsRule := lastName(node.Fun) == "Add" && len(node.Args) == 3 // finding.Rules.Add registers its kind
			return !addsRule && !strings.EqualFold(lastName(node.Fun), "register")
		case *ast.CompositeLit:
			selector, qualified := node.Type.(*ast.SelectorExpr)
			if !qualified || lastName(selector.X) != "finding" {
				break
			}
			hasID := slices.ContainsFunc(node.Elts, func(e ast.Expr) bool {
				pair, keyed := e.(*ast.KeyValueExpr)
				return !keyed || lastName(pair.Key) == "ID"
			})
			if hasID && (selector.Sel.Name == "Finding" || selector.Sel.Name == "Kind") {
				found = append(found, node)
			}
		}
		return true
	})
	return found
}

func lastName(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.Ident:
		return e.Name
	case *ast.SelectorExpr:
		return e.Sel.Name
	}
	return ""
}

func TestEveryKindDeclaresItsCheck(t *testing.T) {
	for _, id := range finding.IDs() {
		kind, _ := finding.Lookup(id)
		if kind.Needs == "" || slices.Contains(kind.HiddenBy, nil) || strings.HasPrefix(kind.Title, "do not flash") && !kind.Mandatory {
			t.Errorf("%s is not fully declared: %+v", id, kind)
		}
	}
}
