package main

import (
	"bytes"
	"flag"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// libraries are the packages whose exports are a promise, and promised lists those.
var libraries = []string{"fact", "ib", "sysfs", "umad", "umad/mad", "firmware"}

const promised = "testdata/api.txt"

var update = flag.Bool("update", false, "add new exports to "+promised)

func TestLibrariesKeepTheirPromise(t *testing.T) {
	content, err := os.ReadFile(promised)
	if err != nil {
		t.Fatal(err)
	}
	listed := slices.Collect(strings.Lines(string(content)))
	exported := exports(t)
	for _, line := range listed {
		if !slices.Contains(exported, line) {
			t.Errorf("gone or changed, which breaks callers: %s", line)
		}
	}
	for _, line := range exported {
		if !slices.Contains(listed, line) && !*update {
			t.Errorf("new; to promise it, run go test . -update: %s", line)
		}
	}
	if *update && !t.Failed() {
		if err := os.WriteFile(promised, []byte(strings.Join(exported, "")), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// exports gives a line for each exported name, field and method, in order.
func exports(t *testing.T) (lines []string) {
	t.Helper()
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		name, err := exec.Command("go", "list", "-export", "-f", "{{.Export}}", path).Output()
		if err != nil {
			return nil, err
		}
		return os.Open(string(bytes.TrimSpace(name)))
	})
	for _, library := range libraries {
		pkg, err := compiled.Import(module + library)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range pkg.Scope().Names() {
			if token.IsExported(name) {
				for _, line := range declarations(pkg.Scope().Lookup(name)) {
					lines = append(lines, library+" "+name+strings.TrimRight(line, " ")+"\n")
				}
			}
		}
	}
	slices.Sort(lines)
	return lines
}

// declarations gives what follows an object's name on each of its lines.
func declarations(object types.Object) []string {
	switch object := object.(type) {
	case *types.Const:
		return []string{fmt.Sprintf(" const %s = %s", spell(object.Type()), object.Val().ExactString())}
	case *types.TypeName:
		return members(object.Type().(*types.Named))
	}
	return []string{" " + spell(object.Type())}
}

func members(named *types.Named) (lines []string) {
	kind, methods := spell(named.Underlying()), named.Methods()
	switch underlying := named.Underlying().(type) {
	case *types.Interface:
		kind, methods = "interface", underlying.Methods()
	case *types.Struct:
		kind = "struct"
		for i := range underlying.NumFields() {
			if field := underlying.Field(i); field.Exported() {
				lines = append(lines, fmt.Sprintf(".%s %s %s", field.Name(), spell(field.Type()), underlying.Tag(i)))
			}
		}
	}
	for method := range methods {
		if method.Exported() {
			lines = append(lines, fmt.Sprintf(".%s (%s) %s", method.Name(), spell(method.Signature().Recv().Type()), spell(method.Type())))
		}
	}
	if types.Comparable(named) {
		lines = append(lines, " comparable")
	}
	return append(lines, " type"+typeParameters(named.TypeParams())+" "+kind)
}

// spell leaves out the names of parameters, on which no caller depends.
func spell(t types.Type) string {
	signature, isFunction := t.(*types.Signature)
	if !isFunction {
		return types.TypeString(t, (*types.Package).Name)
	}
	nameless := func(tuple *types.Tuple) *types.Tuple {
		var variables []*types.Var
		for v := range tuple.Variables() {
			variables = append(variables, types.NewParam(token.NoPos, nil, "", v.Type()))
		}
		return types.NewTuple(variables...)
	}
	bare := types.NewSignatureType(nil, nil, nil, nameless(signature.Params()), nameless(signature.Results()), signature.Variadic())
	return "func" + typeParameters(signature.TypeParams()) + strings.TrimPrefix(types.TypeString(bare, (*types.Package).Name), "func")
}

func typeParameters(list *types.TypeParamList) (spelt string) {
	for parameter := range list.TypeParams() {
		spelt += fmt.Sprintf("[%s %s]", parameter, spell(parameter.Constraint()))
	}
	return spelt
}
