package ingest

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/fleet"
	"github.com/ibdoctor/ibdoctor/internal/fleet/hostlist"
)

// identify gives each entry a host. The engine's label counts most, since it is
// the name that the reader will use again; then the report's own name.
func identify(entries []entry, expected []string, reasonOf func(host string) string) (members []fleet.Member) {
	entries = withoutCompanions(entries)
	names := nameEntries(entries)
	roster := hostlist.NewIndex(expected)
	if expected == nil { // then a failure's host may still have reported under its full name
		for i, e := range entries {
			if e.HasReport() {
				roster.Add(names[i])
			}
		}
	}
	listed := rename(roster, names, entries, expected != nil)

	byName := map[string][]entry{}
	var failedTasks []int
	for i, e := range entries {
		switch {
		case !e.isHost() && !listed[i]:
		case !listed[i] && !e.HasReport() && names[i] == e.task:
			failedTasks = append(failedTasks, i)
		default:
			byName[names[i]] = append(byName[names[i]], e)
		}
	}
	// A task that failed ran on one of the hosts that are missing, if any is.
	excuse := silence
	missing := slices.DeleteFunc(slices.Clone(expected), func(name string) bool { return byName[name] != nil })
	if len(missing) > 0 && len(failedTasks) > 0 {
		excuse, failedTasks = fleet.Failure("it did not answer, or ran a task of which srun gave "+entries[failedTasks[0]].Reason()), nil
	}
	for _, name := range missing {
		byName[name] = []entry{{Response: excuse, unexplained: excuse == silence}}
	}
	for _, i := range failedTasks {
		byName[names[i]] = append(byName[names[i]], entries[i])
	}
	members = make([]fleet.Member, 0, len(byName))
	for name, namesakes := range byName {
		for i, e := range namesakes {
			switch {
			case !e.unexplained || reasonOf == nil || reasonOf(name) == "":
			case e.Response == silence:
				namesakes[i].Response = fleet.Failure(reasonOf(name))
			default:
				namesakes[i].Response = fleet.Failure(reasonOf(name) + "; " + e.Reason())
			}
		}
		for _, m := range tellApart(name, namesakes, byName) {
			m.Unexpected = expected != nil && !roster.Names[name]
			members = append(members, m)
		}
	}
	slices.SortFunc(members, func(a, b fleet.Member) int { return hostlist.Compare(a.Host, b.Host) })
	return members
}

var silence = fleet.Failure("it did not answer")

// withoutCompanions leaves out the files with no report that were saved beside one, such as its standard error.
func withoutCompanions(entries []entry) []entry {
	reported := map[string]bool{}
	for _, e := range entries {
		if e.HasReport() && e.file != "" {
			dir := path.Dir(e.file)
			reported[e.file], reported[dir] = true, reported[dir] || mentions(dir, e.Name)
		}
	}
	return slices.DeleteFunc(entries, func(e entry) bool {
		return e.weak && !e.HasReport() && len(reported) > 0 && (reported[e.label] || reported[path.Dir(e.label)])
	})
}

// mentions reports whether a file is named after a host, as n1-monday and old/n1 are after n1.
func mentions(file, host string) bool {
	isWord := func(c rune) bool { return unicode.IsLetter(c) || unicode.IsDigit(c) }
	words := func(name string) string {
		return " " + strings.Join(strings.FieldsFunc(strings.ToLower(name), func(c rune) bool { return !isWord(c) }), " ") + " "
	}
	return !isAnonymous(host) && strings.Contains(words(file), words(hostlist.ShortName(host)))
}

func nameEntries(entries []entry) []string {
	// A name that several files or machines claim is worth less than any other.
	claims, shared := map[string]entry{}, map[string]bool{}
	for _, e := range entries {
		if e.label == "" {
			other, claimed := claims[e.Name]
			claims[e.Name] = e
			shared[e.Name] = shared[e.Name] || claimed && (other.GUID != e.GUID || other.file != e.file && (!mentions(e.file, e.Name) || !mentions(other.file, e.Name)))
		}
	}
	names := make([]string, len(entries))
	for i, e := range entries {
		switch {
		case e.label != "":
			names[i] = e.label
		case e.file != "" && strings.HasPrefix(e.Name+".", e.file+"."):
			names[i] = e.file // node7.json is node7, as it would be with no report in it
		case isAnonymous(e.Name) || shared[e.Name]:
			names[i] = cmp.Or(e.node, e.task, e.file, e.Name, unnamed)
		default:
			names[i] = e.Name
		}
	}
	return names
}

const unnamed = "unnamed"

func isAnonymous(name string) bool {
	return name == "" || name == unnamed || hostlist.ShortName(name) == "localhost"
}

// tellApart makes one host of the entries that are of one machine, and numbers the machines if there are several.
func tellApart(name string, entries []entry, taken map[string][]entry) (members []fleet.Member) {
	if slices.ContainsFunc(entries, func(e entry) bool { return !e.weak }) {
		entries = slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return e.weak })
	}
	// An entry with no GUID comes last, and goes with the first machine, unless it has no name either.
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(min(b.GUID, 1), min(a.GUID, 1)) })
	machines := map[ib.GUID]int{}
	for _, e := range entries {
		at, known := machines[e.GUID]
		if e.GUID == 0 {
			at, known = 0, len(members) > 0 && !isAnonymous(name)
		}
		if !known {
			at, members = len(members), append(members, fleet.Member{Response: e.Response, Host: name})
			machines[e.GUID] = at
		}
		members[at].Responses = append(members[at].Responses, e.Response)
	}
	if len(members) > 1 {
		number := 0
		for i := range members {
			for members[i].NameShared = true; taken[members[i].Host] != nil; {
				number++
				members[i].Host = fmt.Sprintf("%s#%d", name, number)
			}
		}
	}
	return members
}

// rename spells names as the roster does, and says which are on it. A host on
// the roster is given to only one of the names that came with a report.
func rename(r hostlist.Index, names []string, entries []entry, byAnyName bool) (listed []bool) {
	listed = make([]bool, len(names))
	holders, claims := map[string]string{}, map[string]int{}
	for i, e := range entries {
		if listed[i] = r.Names[names[i]]; listed[i] && e.HasReport() {
			holders[names[i]] = names[i]
		}
		claims[e.Name]++
	}
	for i, e := range entries {
		spellings := []string{names[i]}
		if byAnyName {
			spellings = append(spellings, e.file)
		}
		if byAnyName && claims[e.Name] == 1 { // reached by its address, or by another interface's name
			spellings = append(spellings, e.Name)
		}
		for _, spelling := range spellings {
			found, ok := r.Find(spelling)
			if listed[i] || !ok || e.HasReport() && cmp.Or(holders[found], names[i]) != names[i] {
				continue
			}
			if e.HasReport() {
				holders[found] = names[i]
			}
			names[i], listed[i] = found, true
		}
	}
	return listed
}
