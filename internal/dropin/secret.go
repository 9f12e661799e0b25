package dropin

import (
	"bufio"
	"fmt"
	"os"

	"golang.org/x/term"
)

// askSecret reads a line as getpass does: from the terminal with no echo, or
// without one from standard input. The end of input is an empty line.
func askSecret(prompt string) string {
	terminal, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		fmt.Fprint(os.Stderr, prompt)
		line, _, _ := bufio.NewReader(os.Stdin).ReadLine()
		return string(line)
	}
	defer terminal.Close()
	fmt.Fprint(terminal, prompt)
	defer fmt.Fprintln(terminal)
	line, _ := term.ReadPassword(int(terminal.Fd()))
	return string(line)
}
