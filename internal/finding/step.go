package finding

import (
	"slices"
	"strings"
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
	return Run("Load it; this interrupts nothing. To load it at each boot, list it in /etc/modules-load.d/rdma.conf.", "sudo modprobe "+name)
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

// fill replaces a placeholder in the steps' commands wherever it is a whole word.
func fill(steps []Step, placeholder, value string) []Step {
	steps = slices.Clone(steps)
	for i := range steps {
		steps[i].Command = replaceWord(steps[i].Command, placeholder, Quote(value))
	}
	return steps
}

func replaceWord(text, word, replacement string) string {
	const inPlaceholder = "ABCDEFGHIJKLMNOPQRSTUVWXYZ_"
	parts := strings.Split(text, word)
	joined := []string{parts[0]}
	for i, after := range parts[1:] {
		before := parts[i]
		if strings.TrimRight(before, inPlaceholder) != before || strings.TrimLeft(after, inPlaceholder) != after {
			joined = append(joined, word, after)
		} else {
			joined = append(joined, replacement, after)
		}
	}
	return strings.Join(joined, "")
}

// Quote makes a string one word for a shell, whatever it holds.
func Quote(word string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+:.,/@"
	if word != "" && strings.Trim(word, plain) == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
