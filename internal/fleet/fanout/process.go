package fanout

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/ibdoctor/ibdoctor/internal/words"
)

// gracePeriod is how long an engine has to close its connections before it is killed.
const gracePeriod = 3 * time.Second

// A process is one run of an engine's program.
type process struct {
	args   []string
	hosts  []string // on standard input, where they cannot be parsed as options and have no length limit
	env    []string // nil to inherit this process's
	stdout io.Writer
}

// An exitStatus says how a process ended.
type exitStatus struct {
	// stderr is kept separate, since engines write it into the middle of long output lines.
	stderr  []byte
	failure string // empty if it exited 0
	stopped bool   // by ibdoctor; failure says why
}

func (p process) run(ctx context.Context) exitStatus {
	var stderr limitedBuffer
	command := exec.CommandContext(ctx, p.args[0], p.args[1:]...)
	command.Env = p.env
	command.Stdin = strings.NewReader(strings.Join(p.hosts, "\n") + "\n")
	command.Stdout = p.stdout
	command.Stderr = &stderr
	// Without a terminal, nothing can prompt for a password, and Ctrl-C reaches only ibdoctor.
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	command.Cancel = func() error {
		stderr.closed.Store(true) // errors caused by this signal are not the hosts' failures
		return syscall.Kill(-command.Process.Pid, syscall.SIGINT)
	}
	command.WaitDelay = gracePeriod

	err := command.Run()
	end := exitStatus{stderr: stderr.text}
	switch {
	case ctx.Err() != nil:
		if command.Process != nil {
			_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL) // usually its process group is empty by now
		}
		end.stopped = true
		end.failure = context.Cause(ctx).Error()
	case command.ProcessState == nil || !command.ProcessState.Success():
		text := bytes.TrimSpace(end.stderr)
		lastLine := words.Excerpt(text[bytes.LastIndexByte(text, '\n')+1:])
		end.failure = strings.TrimSuffix(fmt.Sprintf("%s failed (%v): %s", p.args[0], err, lastLine), ": ")
	}
	return end
}

// limitedBuffer drops what exceeds its limit. A host whose error is dropped is still listed as unknown.
type limitedBuffer struct {
	text   []byte
	closed atomic.Bool
}

func (c *limitedBuffer) Write(p []byte) (int, error) {
	const limit = 64 << 20
	if !c.closed.Load() {
		c.text = append(c.text, p[:min(len(p), limit-len(c.text))]...)
	}
	return len(p), nil
}

// seconds rounds up, since the engines treat zero as no limit.
func seconds(d time.Duration) string {
	return fmt.Sprint(int64(max(d-1, 0)/time.Second) + 1)
}
