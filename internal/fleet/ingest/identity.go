package ingest

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/fleet"
	"github.com/ibdoctor/ibdoctor/internal/hostlist"
)

// identify assigns each entry to a host. The engine's label has priority over the name
// in the report, since it is the name that the user will type again.
func identify(entries []entry, expected []string, reasonOf func(host string) string) (members []fleet.Member) {
	entries = withoutSideFiles(entries)
	names := nameEntries(entries)
	index := hostlist.NewIndex(expected)
	if expected == nil { // a host that failed may also have reported under its full name
		for i, e := range entries {
			if e.HasReport() {
				index.Add(names[i])
			}
		}
	}
	listed := rename(index, names, entries, expected != nil)

	byName := map[string][]entry{}
	var failedTasks []entry
	for i, e := range entries {
		switch {
		case !e.isHost() && !listed[i]:
		case !listed[i] && !e.HasReport() && names[i] == e.task:
			failedTasks = append(failedTasks, e)
		default:
			byName[names[i]] = append(byName[names[i]], e)
		}
	}
	// If any expected hosts are missing, a failed task ran on one of them.
	failure := noResponse
	missing := slices.DeleteFunc(slices.Clone(expected), func(name string) bool { return byName[name] != nil })
	if len(missing) > 0 && len(failedTasks) > 0 {
		failure = fleet.Failure("the host did not respond, or ran an srun task that failed: " + failedTasks[0].Reason())
		failedTasks = nil
	}
	for _, name := range missing {
		byName[name] = []entry{{Response: failure, unexplained: failure == noResponse}}
	}
	for _, e := range failedTasks {
		byName[e.task] = append(byName[e.task], e)
	}
	members = make([]fleet.Member, 0, len(byName))
	newest, _ := lastWritten(entries)
	for name, sameName := range byName {
		written, inFiles := lastWritten(sameName)
		if reasonOf != nil {
			addReason(sameName, reasonOf(name))
		}
		for _, m := range splitByMachine(name, sameName, byName) {
			m.Unexpected = expected != nil && !index.Names[name]
			if inFiles {
				m.Age = newest.Sub(written)
			}
			members = append(members, m)
		}
	}
	slices.SortFunc(members, func(a, b fleet.Member) int { return hostlist.Compare(a.Host, b.Host) })
	return members
}

// lastWritten returns the time of the newest file with a report. inFiles is false if there is none, or a report came through a pipe.
func lastWritten(entries []entry) (last time.Time, inFiles bool) {
	piped := false
	for _, e := range entries {
		if e.HasReport() && e.written.After(last) {
			last = e.written
		}
		piped = piped || e.HasReport() && e.written.IsZero()
	}
	return last, !piped && !last.IsZero()
}

var noResponse = fleet.Failure("the host did not respond")

// addReason adds a reason to the failures that the engine's output does not explain.
func addReason(entries []entry, reason string) {
	for i, e := range entries {
		switch {
		case !e.unexplained || reason == "":
		case e.Response == noResponse:
			entries[i].Response = fleet.Failure(reason)
		default:
			entries[i].Response = fleet.Failure(reason + "; " + e.Reason())
		}
	}
}

// withoutSideFiles drops files with no report that were saved beside a report, such as its standard error.
func withoutSideFiles(entries []entry) []entry {
	reported := map[string]bool{}
	for _, e := range entries {
		if e.HasReport() && e.file != "" {
			dir := path.Dir(e.file)
			reported[dir] = reported[dir] || isNamedAfter(dir, e.Name)
			reported[e.file] = true
		}
	}
	return slices.DeleteFunc(entries, func(e entry) bool {
		return e.weak && !e.HasReport() && len(reported) > 0 && (reported[e.label] || reported[path.Dir(e.label)])
	})
}

// isNamedAfter reports whether a file is named after a host, as n1-monday and old/n1 are after n1.
func isNamedAfter(file, host string) bool {
	isSeparator := func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) }
	words := func(name string) string {
		return " " + strings.Join(strings.FieldsFunc(strings.ToLower(name), isSeparator), " ") + " "
	}
	return !isAnonymous(host) && strings.Contains(words(file), words(hostlist.ShortName(host)))
}

func nameEntries(entries []entry) []string {
	// A name that several files or machines share has the lowest priority.
	claims, shared := map[string]entry{}, map[string]bool{}
	for _, e := range entries {
		if e.label == "" {
			other, claimed := claims[e.Name]
			claims[e.Name] = e
			if claimed {
				otherFile := other.file != e.file && (!isNamedAfter(e.file, e.Name) || !isNamedAfter(other.file, e.Name))
				shared[e.Name] = shared[e.Name] || other.GUID != e.GUID || otherFile
			}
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

// splitByMachine merges the entries of each machine into one member, and numbers the machines if there are several.
func splitByMachine(name string, entries []entry, taken map[string][]entry) (members []fleet.Member) {
	if slices.ContainsFunc(entries, func(e entry) bool { return !e.weak }) {
		entries = slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return e.weak })
	}
	// An entry with no GUID comes last. It belongs to the first machine, unless it has no name either.
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(min(b.GUID, 1), min(a.GUID, 1)) })
	machines := map[ib.GUID]int{}
	for _, e := range entries {
		at, known := machines[e.GUID]
		if e.GUID == 0 {
			at, known = 0, len(members) > 0 && !isAnonymous(name)
		}
		if !known {
			at = len(members)
			members = append(members, fleet.Member{Response: e.Response, Host: name})
			machines[e.GUID] = at
		}
		members[at].Responses = append(members[at].Responses, e.Response)
	}
	if len(members) > 1 {
		number := 0
		for i := range members {
			members[i].NameShared = true
			for taken[members[i].Host] != nil {
				number++
				members[i].Host = fmt.Sprintf("%s#%d", name, number)
			}
		}
	}
	return members
}

// rename replaces names with their spelling in the index, and reports which are listed there.
// Each listed host is assigned to at most one of the names that have a report.
func rename(index hostlist.Index, names []string, entries []entry, byAnyName bool) (listed []bool) {
	listed = make([]bool, len(names))
	holders, claims := map[string]string{}, map[string]int{}
	for i, e := range entries {
		listed[i] = index.Names[names[i]]
		if listed[i] && e.HasReport() {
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
			found, ok := index.Find(spelling)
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
