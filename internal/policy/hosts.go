package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/hostlist"
	"github.com/ibdoctor/ibdoctor/internal/input"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// A HostSet is the names of some ranges, in lower case.
type HostSet map[string]bool

// Has also finds a host by its name without the domain.
func (s HostSet) Has(name string) bool {
	return s[strings.ToLower(name)] || s[hostlist.ShortName(name)]
}

// names reports whether the set has an alias of the subject. A port of zero stands for any.
func (s HostSet) names(subject finding.Subject, port uint8) bool {
	return len(s) > 0 && slices.ContainsFunc(subject.Aliases, func(alias finding.Alias) bool {
		return s.Has(alias.Name) && (port == 0 || alias.Port == 0 || alias.Port == port)
	})
}

// expand bounds the names of all the settings together.
func (p *Policy) expand(ranges string) ([]string, error) {
	names, err := hostlist.Expand(ranges)
	p.expanded += len(names)
	if overLimit := RangeLimit.CheckItems(p.expanded, "hosts"); overLimit != nil {
		return nil, overLimit
	}
	return names, err
}

// RangeLimit bounds the hosts that all settings name together.
var RangeLimit = input.Limit{Items: 4 * hostlist.MaxHosts, Remedy: "name only hosts that exist, in ignore and expect-down"}

func addExpectDown(p *Policy, word string) error {
	names, err := p.expand(word)
	if p.ExpectDown == nil {
		p.ExpectDown = HostSet{}
	}
	for _, name := range names {
		p.ExpectDown[hostlist.ShortName(name)] = true
	}
	return err
}

// addIgnored reads ID or ID@WHERE. A further range, as in ID@gpu[1-8],login1, belongs to the last id.
func addIgnored() func(*Policy, string) error {
	parseID := oneOf("finding", finding.IDs)
	return func(p *Policy, word string) error {
		last := len(p.Ignored) - 1
		if last >= 0 && p.Ignored[last].Where != "" && !strings.Contains(word, "@") && strings.ContainsAny(word, "0123456789") { // no id has a digit
			word = string(p.Ignored[last].Value) + "@" + word
		}
		rule, err := parseScoped(word, parseID)
		if err != nil {
			return err
		}
		p.Ignored = append(p.Ignored, rule)

		ranges, _, _ := rule.Where.cutPort()
		names, err := p.expand(ranges)
		if errors.Is(err, input.ErrOverLimit) || err != nil && strings.ContainsAny(string(rule.Where), "[]") {
			return fmt.Errorf("in %q, %w", words.Excerpt(word), err)
		}
		if p.ranges == nil {
			p.ranges = map[Where]HostSet{}
		}
		p.ranges[rule.Where] = HostSet{} // empty if it is no range, as a name with other characters is not
		for _, name := range names {
			p.ranges[rule.Where][strings.ToLower(name)] = true
		}
		return nil
	}
}

// splitList splits at commas and spaces, but not inside the brackets of a range.
func splitList(value string) []string {
	inside := false
	return strings.Fields(strings.Map(func(c rune) rune {
		inside = c == '[' || inside && c != ']'
		if c == ',' && !inside {
			return ' '
		}
		return c
	}, value))
}
