package policy

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/ibdoctor/ibdoctor/internal/input"
)

var fileLimit = input.Limit{
	Bytes:  1 << 20,
	Items:  2000, // each value is tried on every finding or port
	Remedy: "a configuration is a few lines of KEY = VALUE, so give each kind of host a file of its own",
}

// Read applies a configuration file of lines such as "expect-ports = 2". It checks,
// but does not apply, the settings that a flag overrides.
func (p *Policy) Read(file io.Reader, settings []Setting, overridden func(name string) bool) error {
	content, err := fileLimit.ReadAll(file)
	if err != nil {
		return err
	}
	var names []string
	for _, s := range settings {
		names = append(names, s.Name)
	}
	setOnLine, values, discarded := map[string]int{}, 0, Default()
	lines := input.Lines(bytes.NewReader(content))
	for number := 1; lines.Scan(); number++ {
		line := stripComment(string(input.StripInvisible(lines.Bytes())))
		key, value := splitSetting(line)
		if key == "" && value == "" {
			continue
		}
		if strings.ContainsAny(line, typographic) {
			return fmt.Errorf("line %d: it has a typographic dash or quote; retype it with - and without quotes", number)
		}
		at := slices.Index(names, key)
		if at < 0 {
			return fmt.Errorf("line %d: %w", number, unknown("key", key, names))
		}
		if first := setOnLine[key]; first != 0 && !settings[at].List {
			return fmt.Errorf("line %d: %s is already set on line %d; keep one of them", number, key, first)
		}
		setOnLine[key] = number
		values += len(settings[at].split(value))
		if err := fileLimit.CheckItems(values, "values"); err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
		target := p
		if overridden(key) {
			target = &discarded
		}
		if err := settings[at].Apply(target, value); err != nil {
			return fmt.Errorf("line %d: %s: %w", number, key, err)
		}
	}
	return lines.Err()
}

// typographic are a word processor's dashes and quotes. In a path or a device name they would go unnoticed.
const typographic = "\u2011\u2013\u2014\u2018\u2019\u201c\u201d"

// stripComment takes a # for a comment only at the start of a word.
func stripComment(line string) string {
	previous := ' '
	for at, c := range line {
		if c == '#' && unicode.IsSpace(previous) {
			return strings.TrimSpace(line[:at])
		}
		previous = c
	}
	return strings.TrimSpace(line)
}

// splitSetting also takes "key: value", a pasted flag, and a value in quotes.
func splitSetting(line string) (key, value string) {
	line = strings.TrimPrefix(line, "--")
	end := strings.IndexFunc(line, func(c rune) bool { return c == '=' || c == ':' || unicode.IsSpace(c) })
	if end < 0 {
		return line, ""
	}
	value = strings.TrimSpace(line[end:])
	if strings.IndexAny(value, "=:") == 0 {
		value = strings.TrimSpace(value[1:])
	}
	return line[:end], strings.Trim(value, `"'`)
}
