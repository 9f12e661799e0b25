package source

import "os"

// Stdin is the name that stands for standard input.
const Stdin = "-"

// Open opens a file that the user has named, or standard input.
func Open(name string) (*os.File, error) {
	if name == Stdin {
		return os.Stdin, nil
	}
	return os.Open(name)
}

// Describe names a file for a message.
func Describe(name string) string {
	if name == Stdin {
		return "standard input"
	}
	return name
}
