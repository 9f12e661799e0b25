package cmd

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// onTerminal returns what ibdoctor writes to a pseudo-terminal of the given width.
func onTerminal(t *testing.T, columns uint16, args ...string) string {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Skip("needs a pseudo-terminal:", err)
	}
	defer master.Close()
	fd := int(master.Fd())
	must(unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	must(unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: columns}))
	number, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	must(err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	must(err)

	program := exec.Command("ibdoctor", args...)
	program.Stdout, program.Stderr, program.Env = terminal, terminal, append(os.Environ(), "NO_COLOR=1")
	must(program.Start())
	terminal.Close()
	out, _ := io.ReadAll(master) // it ends with EIO
	_ = program.Wait()           // the stories test the exit codes
	return strings.ReplaceAll(string(out), "\r\n", "\n")
}

func inPipe(args ...string) string {
	out, _ := exec.Command("ibdoctor", args...).CombinedOutput() // the stories test the exit codes
	return string(out)
}

func TestTextIsWrappedOnlyOnATerminal(t *testing.T) {
	for _, args := range [][]string{
		{"explain", "link-down"},
		{"check", "--help"},
		{"status", "--from", strings.Repeat("no such file ", 10)},
	} {
		piped := inPipe(args...)
		if wide := onTerminal(t, 5000, args...); wide != piped {
			t.Errorf("%q is wrapped in a pipe:\n%s", args, piped)
		}
		for columns, limit := range map[uint16]int{0: 80, 100: 100} {
			wrapped := onTerminal(t, columns, args...)
			if wrapped == piped || !slices.Equal(strings.Fields(wrapped), strings.Fields(piped)) {
				t.Errorf("%q at %d columns must have the same words on more lines:\n%s", args, columns, wrapped)
			}
			longest := 0
			for line := range strings.SplitSeq(wrapped, "\n") {
				longest = max(longest, len(line))
			}
			if longest > limit || longest <= limit-15 {
				t.Errorf("%q at %d columns has lines of up to %d:\n%s", args, columns, longest, wrapped)
			}
		}
	}
}

func TestBriefIsTheSameOnATerminal(t *testing.T) {
	args := []string{"demo", "bad-cable", "fabric", "--format", "brief"}
	if narrow, piped := onTerminal(t, 40, args...), inPipe(args...); narrow != piped || !strings.Contains(piped, "\tcable-") {
		t.Errorf("on a terminal:\n%s\nin a pipe:\n%s", narrow, piped)
	}
}
