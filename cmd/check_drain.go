package cmd

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/render/monitor"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/sys/atomicfile"
)

// maxReasonBytes is far more than any drain reason takes.
const maxReasonBytes = 4096

// A drainFile is the file of --drain-file, as it was when the run began. It has no name if the flag is not given.
type drainFile struct{ name, reason string }

// readDrainFile fails for a file that cannot be read, since it may hold a reason. A missing file is no error.
func readDrainFile(name string) (drainFile, error) {
	found := drainFile{name: name}
	file, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a pipe must not block the open
	if errors.Is(err, fs.ErrNotExist) {
		return found, nil
	}
	if err != nil {
		return found, err
	}
	defer file.Close()
	reason, err := io.ReadAll(io.LimitReader(file, maxReasonBytes))
	found.reason = strings.TrimSpace(string(reason))
	return found, err
}

// isReplaceable is false for a file that holds anything but a drain reason.
func (d drainFile) isReplaceable() bool {
	return d.reason == "" || strings.HasPrefix(d.reason, "critical: ") && !strings.Contains(d.reason, "\n")
}

// drains returns the alarms for which the caller has taken the host out of service.
func (run *checkRun) drains() []finding.Drain {
	return slices.Concat(finding.ParseDrainReason(run.c.String("drained-for")), finding.ParseDrainReason(run.drainFile.reason))
}

// update keeps the reason in the file for as long as the host is to stay out of service.
func (d drainFile) update(r *report.Host, timeout time.Duration) error {
	if d.name == "" {
		return nil
	}
	var reason bytes.Buffer
	if err := monitor.Line(&reason, r); err != nil {
		return err
	}
	switch {
	case slices.ContainsFunc(r.Findings, finding.Finding.Drains) && d.reason != strings.TrimSpace(reason.String()):
		if err := os.MkdirAll(filepath.Dir(d.name), 0o755); err != nil {
			return err
		}
		return atomicfile.Write(d.name, atomicfile.Bytes(reason.Bytes()), readableByAll, timeout)
	case monitor.NPDExitCode(r.Common()) == monitor.NPDOK && finding.ParseDrainReason(d.reason) != nil:
		return os.Remove(d.name)
	}
	return nil
}
