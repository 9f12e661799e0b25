package finding

import (
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
)

// A Step is one thing to do: a sentence, and often a command to paste.
type Step struct {
	Text    string
	Command string
}

// Do is a step without a command.
func Do(text string) Step { return Step{Text: text} }

// Run is a step with a command.
func Run(text, command string) Step { return Step{text, command} }

// LoadModule is the step for a kernel module that is not loaded.
func LoadModule(name string) Step {
	return Run("Load the module; this interrupts nothing. To load it at each boot, list it in /etc/modules-load.d.", "sudo modprobe "+name)
}

const commentMark = "  # "

// MarshalText puts the sentence after the command as a comment, so that the
// whole string can be pasted into a shell.
func (s Step) MarshalText() ([]byte, error) {
	if s.Command == "" {
		return []byte(s.Text), nil
	}
	return []byte(s.Command + commentMark + s.Text), nil
}

// UnmarshalText reads what MarshalText wrote. It cuts at the last mark, since a
// quoted word of the command may hold one.
func (s *Step) UnmarshalText(text []byte) error {
	*s = Do(string(text))
	if at := strings.LastIndex(s.Text, commentMark); at >= 0 {
		*s = Run(s.Text[at+len(commentMark):], s.Text[:at])
	}
	return nil
}

var placeholders = lazy.Compile(`[A-Z_]+`)

// fill replaces a placeholder in the steps' commands wherever it is a whole word.
func fill(steps []Step, placeholder, value string) []Step {
	steps = slices.Clone(steps)
	for i, step := range steps {
		if strings.Contains(step.Command, placeholder) { // most runs never compile the pattern
			steps[i].Command = placeholders().ReplaceAllStringFunc(step.Command, func(word string) string {
				if word == placeholder {
					return Quote(value)
				}
				return word
			})
		}
	}
	return steps
}

// Quote makes a string one word for a shell, whatever it holds.
func Quote(word string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+:.,/@"
	if word != "" && strings.Trim(word, plain) == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
