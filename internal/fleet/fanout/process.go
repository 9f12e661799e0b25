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
)

// grace is how long an engine has to end its connections, before it is killed.
const grace = 3 * time.Second

// A process is one run of an engine's program.
type process struct {
	args   []string
	hosts  []string // given on its standard input: there they are no options, and no list is too long
	env    []string // nil for ours
	stdout io.Writer
}

// An ending is how a process ended.
type ending struct {
	// stderr is kept apart, since engines write it into the middle of long lines of output.
	stderr  []byte
	failure string // empty if it exited 0
	stopped bool   // by us, and failure says why
}

func (p process) run(ctx context.Context) ending {
	var stderr capped
	command := exec.CommandContext(ctx, p.args[0], p.args[1:]...)
	command.Env = p.env
	command.Stdin = strings.NewReader(strings.Join(p.hosts, "\n") + "\n")
	command.Stdout = p.stdout
	command.Stderr = &stderr
	// With no terminal nothing can wait for a password, and Ctrl-C comes only to us.
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	command.Cancel = func() error {
		stderr.closed.Store(true) // or the hosts would be blamed for our signal
		return syscall.Kill(-command.Process.Pid, syscall.SIGINT)
	}
	command.WaitDelay = grace

	err := command.Run()
	end := ending{stderr: stderr.text}
	switch {
	case ctx.Err() != nil:
		if command.Process != nil {
			_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL) // mostly none of its group is left
		}
		end.stopped = true
		end.failure = context.Cause(ctx).Error()
	case command.ProcessState == nil || !command.ProcessState.Success():
		end.failure = fmt.Sprintf("%s failed (%v)%s", p.args[0], err, lastWords(end.stderr))
	}
	return end
}

func lastWords(stderr []byte) string {
	const longest = 200
	stderr = bytes.TrimSpace(stderr)
	line := stderr[bytes.LastIndexByte(stderr, '\n')+1:]
	if len(line) == 0 {
		return ""
	}
	return ": " + strings.ToValidUTF8(string(line[:min(len(line), longest)]), "?")
}

// capped drops what is past its limit. A host whose error is lost is still missed by name.
type capped struct {
	text   []byte
	closed atomic.Bool
}

func (c *capped) Write(p []byte) (int, error) {
	const limit = 64 << 20
	if !c.closed.Load() {
		c.text = append(c.text, p[:min(len(p), limit-len(c.text))]...)
	}
	return len(p), nil
}

// seconds rounds up, since to an engine zero means no limit.
func seconds(d time.Duration) string {
	return fmt.Sprint(int64(max(d-1, 0)/time.Second) + 1)
}
