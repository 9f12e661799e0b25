// Package tool runs the installed programs that selftest compares with.
package tool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/ibdoctor/ibdoctor/internal/sys/bounded"
	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// timeout allows for the three tries, of a second each, that the tools give each of a few MADs.
const timeout = 15 * time.Second

// ErrNotInstalled means that there is no such program, or only ibdoctor's drop-in of that name.
var ErrNotInstalled = errors.New("it is not installed")

// Installed remembers where each program was found.
type Installed map[string]string

// Run returns what a program prints.
func (paths Installed) Run(ctx context.Context, name string, args ...string) (string, error) {
	if _, known := paths[name]; !known {
		paths[name] = find(ctx, name)
	}
	if paths[name] == "" {
		return "", ErrNotInstalled
	}
	out, err := run(ctx, paths[name], args...)
	return out.stdout, err
}

// find also looks in the directories that only root has on its PATH.
func find(ctx context.Context, name string) string {
	for _, dir := range append(filepath.SplitList(os.Getenv("PATH")), "/usr/sbin", "/sbin") {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(path) && !isDropIn(ctx, path) {
			return path
		}
	}
	return ""
}

// isDropIn keeps ibdoctor from being compared with itself.
func isDropIn(ctx context.Context, path string) bool {
	version, _ := run(ctx, path, "--version") // a program that fails is reported when it is used
	return strings.Contains(version.stderr, "(ibdoctor ")
}

type output struct{ stdout, stderr string }

// run does not wait for a program that hung firmware has made unkillable.
func run(ctx context.Context, path string, args ...string) (output, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	out, err := bounded.Begin(func() (output, error) {
		var stdout, stderr strings.Builder
		command := exec.CommandContext(ctx, path, args...)
		command.Stdout, command.Stderr = &stdout, &stderr
		err := command.Run()
		return output{stdout.String(), stderr.String()}, err
	}).Await(ctx)
	switch {
	case err == nil:
		return out, nil
	case ctx.Err() != nil:
		return out, errors.New("it did not finish in time")
	}
	printed := strings.TrimSpace(out.stderr + out.stdout)
	last := processID().ReplaceAllString(printed[strings.LastIndexByte(printed, '\n')+1:], "")
	return out, fmt.Errorf("it failed: %s", words.Excerpt(cmp.Or(last, err.Error())))
}

// processID would make one failure look different in each run.
var processID = lazy.Compile(`\[\d+\] `)
