package dropin

import (
	"fmt"
	"os"

	"golang.org/x/term"
)

// readPassword reads a line from the controlling terminal, with no echo.
func readPassword(prompt string) (string, error) {
	terminal, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		return "", err
	}
	defer terminal.Close()
	fmt.Fprint(terminal, prompt)
	defer fmt.Fprintln(terminal)
	line, err := term.ReadPassword(int(terminal.Fd()))
	return string(line), err
}
