// Package early starts the child that reads the host, for the commands that people wait for.
//
// Most of their time is spent in starting two Go programs.
// This package is initialised before the large ones, so the two start at the same time.
// Importing even package strings would put it after those of the standard library.
// A wrong guess costs only CPU time: an unused child is dismissed, and a missing one is started later.
package early

import (
	"os"
	"path"
	"slices"

	"github.com/ibdoctor/ibdoctor/internal/sys/spawn"
)

func init() {
	isChild := os.Getenv(string(spawn.Gather))+os.Getenv(string(spawn.DropIn)) != ""
	if kind, needed := childFor(os.Args); needed && !isChild {
		spawn.Ahead(kind)
	}
}

// dropIns repeats the names in package dropin, which is initialised too late to ask.
var dropIns = []string{"ibstat", "ibstatus", "sminfo"}

func childFor(args []string) (kind spawn.Kind, needed bool) {
	if len(args) == 0 {
		return "", false
	}
	command, rest := path.Base(args[0]), args[1:]
	switch {
	case slices.Contains(dropIns, command):
	case len(rest) == 0:
		command = "status"
	default:
		command, rest = rest[0], rest[1:]
	}
	if slices.Contains(dropIns, command) { // with some flags, such as -l, a drop-in needs no child
		return spawn.DropIn, !slices.ContainsFunc(rest, func(word string) bool { return word != "" && word[0] == '-' })
	}
	return spawn.Gather, command == "status"
}
