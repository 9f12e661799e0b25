package fleet

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/ib"
)

// A member is one host of the fleet.
type member struct {
	*answer
	host       string
	reports    int  // that came from it; the worst is kept
	namesake   bool // its name was not its own alone, and has had a number added
	unexpected bool
}

// identify gives each entry a host. The engine's label counts most, since it is
// the name that the reader will use again; then the report's own name.
func identify(entries []entry, expected []string) (members []member) {
	names := nameEntries(entries)
	roster := newRoster(expected)
	if expected == nil { // then a failure's host may still have reported under its full name
		for i, e := range entries {
			if e.hardware != nil {
				roster.add(names[i])
			}
		}
	}
	listed := roster.rename(names, entries, expected != nil)

	byName := map[string][]entry{}
	for i, e := range entries {
		if e.isHost() || listed[i] {
			byName[names[i]] = append(byName[names[i]], e)
		}
	}
	for _, name := range expected {
		if byName[name] == nil {
			byName[name] = []entry{{answer: silence}}
		}
	}
	members = make([]member, 0, len(byName))
	for name, namesakes := range byName {
		for _, m := range tellApart(name, namesakes, byName) {
			m.unexpected = expected != nil && !roster.names[name]
			members = append(members, m)
		}
	}
	slices.SortFunc(members, func(a, b member) int { return compareNames(a.host, b.host) })
	return members
}

var silence = failure("it did not answer")

func nameEntries(entries []entry) []string {
	// A name that several files or machines claim is worth less than any other.
	claims, shared := map[string]entry{}, map[string]bool{}
	for _, e := range entries {
		if e.label == "" {
			other, claimed := claims[e.name]
			claims[e.name] = e
			shared[e.name] = shared[e.name] || claimed && (other.guid != e.guid || other.file != e.file)
		}
	}
	names := make([]string, len(entries))
	for i, e := range entries {
		switch {
		case e.label != "":
			names[i] = e.label
		case e.file != "" && strings.HasPrefix(e.name+".", e.file+"."):
			names[i] = e.file // node7.json is node7, as it would be with no report in it
		case isAnonymous(e.name):
			names[i] = cmp.Or(e.node, e.task, e.file, e.name, unnamed)
		case shared[e.name]:
			names[i] = cmp.Or(e.node, e.file, e.name)
		default:
			names[i] = e.name
		}
	}
	return names
}

const unnamed = "unnamed"

func isAnonymous(name string) bool {
	return name == "" || name == unnamed || shortName(name) == "localhost"
}

// shortName leaves out the domain, as pdsh does.
func shortName(name string) string {
	if name == "" || isDigit(name[0]) {
		if _, err := netip.ParseAddr(name); err == nil {
			return name
		}
	}
	short, _, _ := strings.Cut(name, ".")
	return strings.ToLower(short)
}

// tellApart makes one host of the entries that are of one machine, and numbers the machines if there are several.
func tellApart(name string, entries []entry, taken map[string][]entry) (members []member) {
	if slices.ContainsFunc(entries, func(e entry) bool { return !e.weak }) {
		entries = slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return e.weak })
	}
	// An entry with no GUID comes last, and goes with the first machine, unless it has no name either.
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(min(b.guid, 1), min(a.guid, 1)) })
	machines := map[ib.GUID]int{}
	for _, e := range entries {
		at, known := machines[e.guid]
		if e.guid == 0 {
			at, known = 0, len(members) > 0 && !isAnonymous(name)
		}
		if !known {
			at, members = len(members), append(members, member{answer: e.answer, host: name})
			machines[e.guid] = at
		}
		members[at].take(e.answer)
	}
	if len(members) > 1 {
		number := 0
		for i := range members {
			for members[i].namesake = true; taken[members[i].host] != nil; {
				number++
				members[i].host = fmt.Sprintf("%s#%d", name, number)
			}
		}
	}
	return members
}

// take keeps the worse answer, or of equals the later.
func (m *member) take(a *answer) {
	if a.hardware != nil {
		m.reports++
	}
	if order := rank(a.status) - rank(m.status); order > 0 || order == 0 && a.hardware != nil {
		m.answer = a
	}
}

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
