package paste

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/ibdoctor/ibdoctor/internal/input"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

var afterLabel = sync.OnceValue(func() *regexp.Regexp {
	patterns := []string{`\[\S+@`} // a prompt
	for _, p := range parsers {
		if p.afterLabel != "" {
			patterns = append(patterns, p.afterLabel)
		}
	}
	return regexp.MustCompile(`^(?:` + strings.Join(patterns, "|") + `)`)
})

// A hostSplitter deals the lines of a text to the hosts that they come from.
type hostSplitter struct {
	texts  []*text
	byName map[string]*text
	labels map[string]bool // those that name hosts
	count  int             // of lines

	shell   *text // where the last prompt was typed
	current *text // which gets the lines without a label
	prompt  line  // the last prompt without a label, which applies to all labelled hosts
	seen    map[*text]*prompt
	header  input.Header
}

// splitHosts tells hosts apart by the labels of pdsh and srun, the headers of clush -b, their prompts, and their GUIDs.
func splitHosts(content []byte) ([]*text, error) {
	lines, err := scan(content)
	if err != nil {
		return nil, err
	}
	first := &text{}
	s := &hostSplitter{
		texts: []*text{first}, byName: map[string]*text{}, labels: hostLabels(lines),
		shell: first, current: first, seen: map[*text]*prompt{},
	}
	if len(s.labels) == 0 {
		first.all = make([]line, 0, len(lines))
	}
	for _, l := range lines {
		s.add(l)
		named := len(s.texts) - 1 // the first text has the lines that name no host
		if err := cmp.Or(hostLimit.CheckItems(named, "hosts"), Limit.CheckItems(s.count, "lines")); err != nil {
			return nil, err
		}
	}
	var texts []*text
	for _, t := range s.texts {
		texts = append(texts, t.splitByGUIDs()...)
	}
	count := len(texts)
	if len(first.all) == 0 {
		count--
	}
	if err := hostLimit.CheckItems(count, "hosts"); err != nil {
		return nil, err
	}
	s.dealRaw(content, texts)
	return texts, nil
}

// hostLabels returns the labels that stand before some tool's line, and are not a time, a path, a user or a key.
func hostLabels(lines []line) map[string]bool {
	labels := map[string]bool{}
	for _, l := range lines {
		label, rest := input.CutLabel(l.text)
		if label != "" && !labels[label] && !strings.ContainsAny(label, ":/@#") && afterLabel().MatchString(rest) &&
			portFields[keyOf(label)] == nil {
			labels[label] = true
		}
	}
	return labels
}

func (s *hostSplitter) add(l line) {
	var labelled *text
	if label, rest := input.CutLabel(l.text); s.labels[label] {
		labelled, l.text = s.named(label), strings.TrimSpace(rest)
	} else if s.readHeader(l) {
		return
	}
	parts := unfold(l.text)
	if parts == nil {
		s.deal(l, labelled)
	}
	for _, part := range parts {
		s.deal(line{text: part, number: l.number, indent: l.indent}, labelled)
	}
}

// readHeader reports whether the line completes a header of clush -b or dshbak.
func (s *hostSplitter) readHeader(l line) bool {
	if !s.header.Incomplete() && !strings.HasPrefix(l.text, input.ClushRule) {
		return false
	}
	hosts, _ := s.header.Read([]byte(l.text))
	if hosts == "" {
		return false
	}
	s.current.all = s.current.all[:max(len(s.current.all)-2, 0)]
	s.current = s.named(hosts)
	return true
}

func (s *hostSplitter) deal(l line, labelled *text) {
	l.classify()
	if l.kind == promptLine && labelled == nil {
		s.follow(l)
	}
	t := cmp.Or(labelled, s.current)
	if s.seen[t] != s.prompt.prompt && l.kind != promptLine {
		t.all = append(t.all, s.prompt)
	}
	s.seen[t] = s.prompt.prompt
	if l.prompt == nil {
		l.prompt = noPrompt
		if len(t.all) > 0 {
			l.prompt = t.all[len(t.all)-1].prompt
		}
	}
	t.all = append(t.all, l)
	s.count++
}

// follow moves to the host on which a prompt's command runs.
func (s *hostSplitter) follow(l line) {
	if name := l.prompt.host; name != "" && s.shell.name == "" && s.byName[shortName(name)] == nil {
		s.shell.name, s.byName[shortName(name)] = name, s.shell // the first prompt of a paste is often cut off
	} else if name != "" {
		s.shell = s.named(name)
	}
	s.current, s.prompt = s.shell, l
	if l.prompt.remote != "" {
		s.current = s.named(l.prompt.remote)
	}
}

func (s *hostSplitter) named(name string) *text {
	key := shortName(name)
	if s.byName[key] == nil {
		s.byName[key] = &text{name: name}
		s.texts = append(s.texts, s.byName[key])
	}
	return s.byName[key]
}

// shortName leaves out the domain, unless the name is an IP address.
func shortName(name string) string {
	if short, _, _ := strings.Cut(name, "."); short != "" && !words.IsDigit(short[0]) {
		return short
	}
	return name
}

// splitByGUIDs starts another host wherever a device's name returns with another GUID.
func (t *text) splitByGUIDs() (texts []*text) {
	guids := map[string]string{} // by device, or by port
	var subject string
	var start, section int // section is where the next host would start
	for i, l := range t.all {
		if l.kind != bodyLine {
			if name := subjectOfHeading(l); name != "" {
				subject, section = name, i
				if before := t.previousLine(i); before >= start && t.all[before].kind == promptLine {
					section = before
				}
			} else if l.kind == promptLine {
				subject = ""
			}
			continue
		}
		if subject == "" {
			continue
		}
		guid := identifyingGUID(l.text)
		if guid == "" {
			continue
		}
		if earlier := guids[subject]; !strings.HasPrefix(earlier, guid) && !strings.HasPrefix(guid, earlier) && section > start {
			texts = append(texts, &text{name: t.name, all: t.all[start:section]})
			start, guids = section, map[string]string{}
		}
		guids[subject], subject = guid, ""
	}
	t.all = t.all[start:]
	return append(texts, t)
}

// dealRaw gives each host its own part of the content, with the lines of logs that [scan] left out.
func (s *hostSplitter) dealRaw(content []byte, texts []*text) {
	if len(texts) == 1 {
		texts[0].raw, texts[0].hasLogLines = content, true
		return
	}
	owners := map[int]*text{}
	for _, t := range texts {
		for _, l := range t.all {
			owners[l.number] = t
		}
	}
	owner := texts[0]
	scanner := input.Lines(bytes.NewReader(content))
	for number := 1; scanner.Scan(); number++ {
		owner = cmp.Or(owners[number], owner)
		t, raw := owner, scanner.Bytes()
		if label, rest := input.CutLabel(raw); s.labels[string(label)] {
			t, raw = cmp.Or(owners[number], s.named(string(label))), rest
		}
		t.raw = append(append(t.raw, raw...), '\n')
		t.hasLogLines = t.hasLogLines || owners[number] == nil
	}
}

// distinctNames numbers the hosts that have no name, or the same one. A single host may have none.
func distinctNames(texts []*text) (names []string) {
	if len(texts) == 1 {
		return []string{texts[0].name}
	}
	total, seen := map[string]int{}, map[string]int{}
	for _, t := range texts {
		total[t.name]++
	}
	for _, t := range texts {
		seen[t.name]++
		if t.name == "" || total[t.name] > 1 {
			names = append(names, fmt.Sprintf("%s#%d", cmp.Or(t.name, "host"), seen[t.name]))
		} else {
			names = append(names, t.name)
		}
	}
	return names
}
