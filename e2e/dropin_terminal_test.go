package e2e

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// onTerminal runs ibdoctor on a terminal of its own, types there, and returns what is shown.
func onTerminal(t *testing.T, typed string, args ...string) string {
	t.Helper()
	user, terminal, err := openTerminal()
	if err != nil {
		t.Fatal(err)
	}
	defer user.Close()
	command := exec.CommandContext(t.Context(), binary, args...)
	command.Stdin, command.Stdout, command.Stderr = terminal, terminal, terminal
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	err = command.Start()
	terminal.Close()
	if err == nil {
		_, err = io.WriteString(user, typed)
	}
	if err != nil {
		t.Fatal(err)
	}
	shown, _ := io.ReadAll(user) // a terminal ends with an error
	_ = command.Wait()           // the exit codes are compared elsewhere
	return string(shown)
}

func openTerminal() (user, terminal *os.File, err error) {
	if user, err = os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0); err != nil {
		return nil, nil, err
	}
	number, err := unix.IoctlGetInt(int(user.Fd()), unix.TIOCGPTN)
	if err == nil {
		err = unix.IoctlSetPointerInt(int(user.Fd()), unix.TIOCSPTLCK, 0)
	}
	if err == nil {
		terminal, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	}
	return user, terminal, err
}
