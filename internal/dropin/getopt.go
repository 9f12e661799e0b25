package dropin

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode/utf8"
)

// An option is a flag with a letter and a long name.
type option struct {
	letter rune
	name   string
	value  string // what the help calls its value; empty if it takes none
	help   string
	set    func(value string) error
	// recent marks a flag of a later release, which must not make an older one's abbreviation ambiguous.
	recent bool
}

// A usageError is a command line that getopt_long would reject.
type usageError struct{ error }

func misuse(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// A getopt reads a command line as glibc's getopt_long does.
type getopt struct {
	options []option
	args    []string // not yet read
}

// operands sets each option in the order given, and returns the other words.
func (g *getopt) operands() (words []string, err error) {
	_, inOrder := os.LookupEnv("POSIXLY_CORRECT")
	for len(g.args) > 0 && err == nil {
		switch arg := g.next(); {
		case arg == "--":
			return append(words, g.args...), nil
		case strings.HasPrefix(arg, "--"):
			err = g.long(arg[2:])
		case strings.HasPrefix(arg, "-") && arg != "-":
			err = g.cluster(arg[1:])
		case inOrder:
			return append([]string{arg}, g.args...), nil
		default:
			words = append(words, arg)
		}
	}
	return words, err
}

func (g *getopt) next() (arg string) {
	arg, g.args = g.args[0], g.args[1:]
	return arg
}

// cluster reads letters up to the first that takes a value.
func (g *getopt) cluster(letters string) error {
	for letters != "" {
		letter, size := utf8.DecodeRuneInString(letters)
		letters = letters[size:]
		at := slices.IndexFunc(g.options, func(o option) bool { return o.letter == letter })
		if at < 0 {
			return misuse("there is no flag -%c", letter)
		}
		o := g.options[at]
		if o.value != "" && letters != "" {
			return o.set(letters)
		}
		if err := g.setFromNext(o); err != nil {
			return err
		}
	}
	return nil
}

func (g *getopt) long(arg string) error {
	prefix, value, attached := strings.Cut(arg, "=")
	switch o, err := g.expand(prefix); {
	case err != nil:
		return err
	case !attached:
		return g.setFromNext(o)
	case o.value == "":
		return misuse("--%s takes no value", o.name)
	default:
		return o.set(value)
	}
}

// setFromNext gives an option the next word, if it takes a value, even one that looks like a flag.
func (g *getopt) setFromNext(o option) error {
	switch {
	case o.value == "":
		return o.set("")
	case len(g.args) == 0:
		return misuse("-%c (--%s) needs a value", o.letter, o.name)
	default:
		return o.set(g.next())
	}
}

// expand finds the one option whose name starts with prefix.
func (g *getopt) expand(prefix string) (option, error) {
	var matches []option
	for _, o := range g.options {
		if o.name == prefix {
			return o, nil
		}
		if strings.HasPrefix(o.name, prefix) {
			matches = append(matches, o)
		}
	}
	if len(matches) > 1 {
		matches = slices.DeleteFunc(matches, func(o option) bool { return o.recent })
	}
	switch len(matches) {
	case 0:
		return option{}, misuse("there is no flag --%s", prefix)
	case 1:
		return matches[0], nil
	default:
		return option{}, misuse("--%s could be --%s or --%s", prefix, matches[0].name, matches[1].name)
	}
}
