package cmd

import (
	"errors"
	"flag"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/ibdoctor/ibdoctor/fixtures"
	"github.com/ibdoctor/ibdoctor/internal/host/gather"
)

var update = flag.Bool("update", false, "rewrite the expected output in testdata and docs")

func TestMain(m *testing.M) {
	gather.ServeIfChild()
	testscript.Main(m, map[string]func(){"ibdoctor": func() { os.Exit(Main()) }})
}

func TestStories(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:           "testdata",
		UpdateScripts: *update,
		Cmds:          map[string]func(*testscript.TestScript, bool, []string){"change": changeHost, "exits": exits, "host": writeHost, "image": writeImage, "keeps": keeps, "pack": pack, "reopens": reopens},
	})
}

// exits CODE COMMAND...: runs a command that must end with exactly this code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// change DIR FILE: applies the lines of a file to a host.
func changeHost(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(fixtures.Write(ts.MkAbs(args[0]), ts.ReadFile(args[1])))
}

// host DIR FIXTURE [LINE...]: writes an embedded host, changed by further lines.
func writeHost(ts *testscript.TestScript, _ bool, args []string) {
	dir := ts.MkAbs(args[0])
	ts.Check(os.MkdirAll(dir, 0o755))
	ts.Check(fixtures.Write(dir, "include "+strings.Join(args[1:], "\n")))
}
