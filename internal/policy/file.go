package policy

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/ibdoctor/ibdoctor/internal/input"
)

const (
	largestFile = 1 << 20
	mostValues  = 2000 // each is tried on every finding or port
)

// typography undoes what word processors and web pages do to a line.
var typography = strings.NewReplacer("\u2013", "-", "\u2014", "-", "\u2011", "-", "\u200b", "", "\ufeff", "")

// Read applies a configuration file of lines such as "expect-ports = 2". It checks,
// but does not apply, the settings that a flag overrides.
func (p *Policy) Read(file io.Reader, settings []Setting, overridden func(name string) bool) error {
	limited := &io.LimitedReader{R: file, N: largestFile + 1}
	decoded, err := input.Open(limited)
	if err != nil {
		return err
	}
	var names []string
	for _, s := range settings {
		names = append(names, s.Name)
	}
	given, values, unused := map[string]int{}, 0, Default()
	lines := input.Lines(decoded)
	for number := 1; lines.Scan() && limited.N > 0; number++ {
		key, value := split(lines.Text())
		if key == "" && value == "" {
			continue
		}
		at := slices.Index(names, key)
		if at < 0 {
			return fmt.Errorf("line %d: %w", number, unknown("key", key, names))
		}
		if first := given[key]; first != 0 && !settings[at].List {
			return fmt.Errorf("line %d: %s is already set on line %d; keep one of them", number, key, first)
		}
		given[key] = number
		if values += len(settings[at].words(value)); values > mostValues {
			return fmt.Errorf("line %d: there are over %d values; give each kind of host a file of its own", number, mostValues)
		}
		target := p
		if overridden(key) {
			target = &unused
		}
		if err := settings[at].Apply(target, value); err != nil {
			return fmt.Errorf("line %d: %s: %w", number, key, err)
		}
	}
	if limited.N == 0 {
		return fmt.Errorf("it is over %d MiB, and a configuration is a few lines of KEY = VALUE", largestFile>>20)
	}
	return lines.Err()
}

// split also takes "key: value", a pasted flag, and a value in quotes.
func split(line string) (key, value string) {
	line = typography.Replace(line)
	for at, c := range line {
		if c == '#' && (at == 0 || strings.TrimRightFunc(line[:at], unicode.IsSpace) != line[:at]) {
			line = line[:at]
			break
		}
	}
	line = strings.TrimPrefix(strings.TrimSpace(line), "--")
	end := strings.IndexFunc(line, func(c rune) bool { return c == '=' || c == ':' || unicode.IsSpace(c) })
	if end < 0 {
		return line, ""
	}
	value = strings.TrimSpace(line[end:])
	if strings.IndexAny(value, "=:") == 0 {
		value = strings.TrimSpace(value[1:])
	}
	return line[:end], strings.Trim(value, "\"'\u201c\u201d\u2018\u2019")
}
