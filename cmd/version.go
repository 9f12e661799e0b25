package cmd

import (
	"cmp"
	"fmt"
	"regexp"
	"runtime/debug"
	"strings"
)

// scripts/package sets these through the linker.
var packagedVersion, packagedCommit string

// A build identifies the source of the program. The commit is empty if nothing recorded it.
type build struct{ version, commit string }

func thisBuild() build {
	if packagedVersion != "" {
		return build{packagedVersion, packagedCommit}
	}
	info, _ := debug.ReadBuildInfo()
	return recordedBuild(cmp.Or(info, &debug.BuildInfo{}))
}

// recordedBuild reads what go build and go install leave in a program.
func recordedBuild(info *debug.BuildInfo) build {
	b := build{version: cmp.Or(strings.TrimPrefix(info.Main.Version, "v"), "(devel)")}
	// A module that was downloaded has no repository, but a pseudo-version names its commit.
	if pseudo := regexp.MustCompile(`\d{14}-([0-9a-f]{12})$`).FindStringSubmatch(b.version); pseudo != nil {
		b.commit = pseudo[1]
	}
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			b.commit = setting.Value
		}
	}
	return b
}

func (b build) String() string {
	if b.commit == "" {
		return b.version
	}
	return fmt.Sprintf("%s, commit %.12s", b.version, b.commit) // as many digits as in a pseudo-version
}
