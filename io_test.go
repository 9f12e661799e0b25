package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// readers are the only packages that may do I/O, by themselves or through their imports.
// All others, facts and rules among them, see only the values and the io.Readers that they are given.
var readers = []string{
	".", "cmd", "cmd/early", "fixtures", "fixtures/samples", "sysfs", "umad", "umad/umadtest",
	"internal/dropin", "internal/flash/scan", "internal/fleet/fanout", "internal/fleet/ingest",
	"internal/host/gather", "internal/store", "internal/host/source",
	"internal/logs/kmsg", "internal/selftest/tool", "internal/subnet/discover",
	"internal/sys/atomicfile", "internal/sys/child", "internal/sys/interrupt", "internal/sys/spawn",
}

var (
	// ioImport matches the standard packages that exist for I/O, and every other module.
	ioImport = regexp.MustCompile(`^(os/|net$|net/http|io/ioutil|log|\w+\.)`)
	// pureImport matches the other modules that only compute. The uses of unix are checked by ioUse.
	pureImport = regexp.MustCompile(`/(smetrics|segmentio|uniseg|xz|xlsxreader|x/text|x/sys/unix)\b`)
	ioUse      = regexp.MustCompile(`^((os|syscall|unix)\.|fmt\.(Print|Scan)|filepath\.(Abs|Glob|Walk|Eval))`)
	// pureUse matches the names of errors and signals.
	pureUse = regexp.MustCompile(`\.(Err\w+|E[A-Z0-9]+|SIG[A-Z]+|Signal|SignalName)$`)
)

// directIO returns the first thing by which a package itself does I/O, or "".
func directIO(t *testing.T, dir string, imports []string) string {
	t.Helper()
	for _, path := range imports {
		if ioImport.MatchString(path) && !pureImport.MatchString(path) && !strings.HasPrefix(path, module) {
			return path
		}
	}
	names, _ := filepath.Glob(dir + "/*.go")
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			if selector, ok := node.(*ast.SelectorExpr); ok {
				if use := types.ExprString(selector); ioUse.MatchString(use) && !pureUse.MatchString(use) {
					return use
				}
			}
		}
	}
	return ""
}

func TestOnlyReadersDoIO(t *testing.T) {
	imports := importsByPackage(t)
	chains := map[string]string{}
	var chainToIO func(dir string) string
	chainToIO = func(dir string) string {
		if chain, known := chains[dir]; known {
			return chain
		}
		chain := directIO(t, dir, imports[dir])
		for _, path := range imports[dir] {
			if other, ours := strings.CutPrefix(path, module); ours && chain == "" && chainToIO(other) != "" {
				chain = other + " -> " + chainToIO(other)
			}
		}
		chains[dir] = chain
		return chain
	}
	for dir := range imports {
		if chain := chainToIO(dir); chain != "" && !slices.Contains(readers, dir) {
			t.Errorf("%s must do no I/O, but does: %s", dir, chain)
		}
	}
	for _, dir := range readers {
		if chainToIO(dir) == "" {
			t.Errorf("%s does no I/O, so remove it from readers", dir)
		}
	}
}
