package cmd

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/atomicfile"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/render"
	"github.com/ibdoctor/ibdoctor/internal/report"
)

// maxReason is far more than any drain reason takes.
const maxReason = 4096

// readDrainFile returns the reason in the file of --drain-file, or nothing if there is none.
func readDrainFile(name string) string {
	file, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a pipe must not block the opening
	if err != nil {
		return ""
	}
	defer file.Close()
	reason, _ := io.ReadAll(io.LimitReader(file, maxReason)) // what was read still counts
	return strings.TrimSpace(string(reason))
}

// holdsOnlyDrains reports whether a file may be replaced with a drain reason.
func holdsOnlyDrains(name string) bool {
	content := readDrainFile(name)
	return content == "" || strings.HasPrefix(content, "critical: ") && !strings.Contains(content, "\n")
}

// drains returns the alarms for which the caller has taken the host out of service.
func drains(c *cli.Context) []finding.Drain {
	return slices.Concat(finding.ParseDrainReason(c.String("drained-for")), finding.ParseDrainReason(readDrainFile(c.String("drain-file"))))
}

// updateDrainFile keeps the reason in the file for as long as the host is to stay out of service.
func updateDrainFile(name string, r *report.Report, timeout time.Duration) error {
	if name == "" {
		return nil
	}
	var reason bytes.Buffer
	if err := render.Line(&reason, r); err != nil {
		return err
	}
	before := readDrainFile(name)
	switch {
	case slices.ContainsFunc(r.Findings, finding.Finding.Drains) && before != strings.TrimSpace(reason.String()):
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			return err
		}
		return atomicfile.Write(name, reason.Bytes(), readableByAll, timeout)
	case render.NPDExitCode(r) == render.NPDOK && finding.ParseDrainReason(before) != nil:
		return os.Remove(name)
	}
	return nil
}
