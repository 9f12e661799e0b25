package fleet

import (
	"cmp"
	"net/netip"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/words"
)

// A roster knows hosts by their names, with or without a domain.
type roster struct {
	names   map[string]bool
	byShort map[string][]string
}

func newRoster(names []string) roster {
	r := roster{map[string]bool{}, map[string][]string{}}
	for _, name := range names {
		r.add(name)
	}
	return r
}

func (r roster) add(name string) {
	if short := shortName(name); !r.names[name] {
		r.names[name], r.byShort[short] = true, append(r.byShort[short], name)
	}
}

// find never joins two names with different domains.
func (r roster) find(name string) (string, bool) {
	if r.names[name] {
		return name, true
	}
	if listed := r.byShort[shortName(name)]; len(listed) == 1 {
		return listed[0], strings.EqualFold(name, listed[0]) || !strings.Contains(name, ".") || !strings.Contains(listed[0], ".")
	}
	return "", false
}

// rename spells names as the roster does, and says which are on it. A host on
// the roster is given to only one of the names that came with a report.
func (r roster) rename(names []string, entries []entry, byAnyName bool) (listed []bool) {
	listed = make([]bool, len(names))
	holders, claims := map[string]string{}, map[string]int{}
	for i, e := range entries {
		if listed[i] = r.names[names[i]]; listed[i] && e.hardware != nil {
			holders[names[i]] = names[i]
		}
		claims[e.name]++
	}
	for i, e := range entries {
		spellings := []string{names[i]}
		if byAnyName {
			spellings = append(spellings, e.file)
		}
		if byAnyName && claims[e.name] == 1 { // reached by its address, or by another interface's name
			spellings = append(spellings, e.name)
		}
		for _, spelling := range spellings {
			found, ok := r.find(spelling)
			if listed[i] || !ok || e.hardware != nil && cmp.Or(holders[found], names[i]) != names[i] {
				continue
			}
			if e.hardware != nil {
				holders[found] = names[i]
			}
			names[i], listed[i] = found, true
		}
	}
	return listed
}

// shortName leaves out the domain, as pdsh does.
func shortName(name string) string {
	if name == "" || words.IsDigit(name[0]) {
		if _, err := netip.ParseAddr(name); err == nil {
			return name
		}
	}
	short, _, _ := strings.Cut(name, ".")
	return strings.ToLower(short)
}
