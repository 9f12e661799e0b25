package explain

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/ibdoctor/ibdoctor/internal/logs"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog/layers"
	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
)

// A KnownText is the part of a record that the catalogue accounts for, and that redaction must therefore keep.
type KnownText struct {
	// Known has one element for each byte of the text. It is true of a pattern's plain
	// text and of the short numbers that it reads, and false of what a wildcard matched.
	Known []bool
	// Example is the catalogue's own sample of the message, without names. It may be empty.
	Example string
	// AboutDevice is true of a message like those of [DeviceExamples].
	AboutDevice bool
}

// KnownTextOf returns what a record must keep to be classified as before.
func KnownTextOf(r logs.Record) KnownText {
	w := KnownText{Known: make([]bool, len(r.Text))}
	lower := strings.ToLower(r.Text)
	for _, always := range alwaysKnown() {
		if always.mayMatch(lower) {
			mark(w.Known, r.Text, always.pattern, -1)
		}
	}
	m := new(classifier).read(r, nil)
	if m == nil { // an ordinary line still has its layer's prefix
		r.Error = true
		m = new(classifier).read(r, nil)
	}
	if m == nil {
		markDetails(w.Known, r)
		return w
	}
	if m.entry.Pattern == "" {
		markDetails(w.Known, r)
		mark(w.Known, m.Text, m.layer.Errors, 1)
	}
	mark(w.Known, r.Text, m.layer.Prefix, 1)
	mark(w.Known, m.Body, m.entry.Pattern, 1)
	w.Example = exampleWithoutNames(m.layer, m.entry)
	w.AboutDevice = isAboutDevices(m.layer)
	return w
}

// markDetails tries the details of every layer, since it does not know which message came before.
func markDetails(known []bool, r logs.Record) {
	lower := strings.ToLower(r.Text)
	for l, details := range allMatchers().details {
		for _, d := range details {
			if d.mayMatch(lower) {
				mark(known, parseAs(l, r, lower).Body, d.value.Pattern, 1)
			}
		}
	}
}

// maxNumberLength is as long as a process id.
const maxNumberLength = 7

// mark notes what a pattern accounts for in the tail of a record's text. An entry is matched only once, so that its text is not
// found again in free text.
func mark(known []bool, tail string, p catalog.Pattern, matches int) {
	if p == "" {
		return
	}
	known = known[len(known)-len(tail):]
	re := annotated(p)
	for _, at := range re.FindAllStringSubmatchIndex(tail, matches) {
		for group, name := range re.SubexpNames() {
			start, end := at[2*group], at[2*group+1]
			if name == literalGroup || name == numberGroup && end-start <= maxNumberLength {
				for i := start; i < end; i++ {
					known[i] = true
				}
			}
		}
	}
}

// IsSignificant reports whether two messages that differ in this word are different messages.
func IsSignificant(word string) bool { return !isNumbered(word) }

// PreserveMeaning adjusts a redacted record so that it is classified as the original was.
// If the words that showed an error or a warning are gone, it appends a tag.
func PreserveMeaning(original, redacted logs.Record) logs.Record {
	if quotesKernel(&redacted) && !quotesKernel(&original) { // the word that showed otherwise is gone
		redacted.Program = ""
	}
	want := classificationOf(original)
	for _, tag := range []string{"", " [error]", " [warning]", " [RDMA error]"} {
		tagged := redacted
		tagged.Text += tag
		if classificationOf(tagged) == want {
			return tagged
		}
	}
	return redacted
}

// A classification is the entry and outcome of a record without its context.
type classification struct {
	entry   *catalog.Entry
	outcome *catalog.Outcome
	// Of a record without an entry.
	isFailure, concernsRDMA bool
}

func classificationOf(r logs.Record) classification {
	r.Error = false // or repeats that differ only in priority would come to differ in text
	m := new(classifier).read(r, nil)
	switch {
	case m == nil:
		isFailure := r.ReportsFailure() && !r.IsUnrelated()
		return classification{isFailure: isFailure, concernsRDMA: isFailure && r.ConcernsRDMA()}
	case m.entry.Classify != nil:
		return classification{entry: m.entry, outcome: m.entry.Classify(m.Match)}
	}
	return classification{entry: m.entry, outcome: m.outcome}
}

// The groups of an annotated pattern.
const (
	literalGroup = "plain"
	numberGroup  = "number" // of any length, and so perhaps an address
)

// annotations holds the patterns that some record has needed.
var annotations sync.Map

func annotated(p catalog.Pattern) *regexp.Regexp {
	re, found := annotations.Load(p)
	if !found {
		re = regexp.MustCompile(annotate(newMatcher(p).tree(), true).String())
		annotations.Store(p, re)
	}
	return re.(*regexp.Regexp)
}

// annotate replaces a pattern's groups with one around each of its plain parts. The pattern matches as before.
func annotate(tree *syntax.Regexp, numbers bool) *syntax.Regexp {
	switch {
	case tree.Op == syntax.OpCapture:
		return annotate(tree.Sub[0], numbers && tree.Name != "subject") // a subject's digits are part of a name
	case isLiteral(tree, numbers):
		return grouped(literalGroup, tree)
	case isUnbounded(tree) && tree.Sub[0].Op == syntax.OpCharClass:
		if numbers && isNumberClass(tree.Sub[0]) {
			return grouped(numberGroup, tree)
		}
		return tree
	}
	for i, sub := range tree.Sub {
		tree.Sub[i] = annotate(sub, numbers)
		if tree.Op == syntax.OpConcat && sub.Op == syntax.OpAnyCharNotNL { // a lone dot, as in oom.kill
			tree.Sub[i] = grouped(literalGroup, sub)
		}
	}
	return tree
}

func grouped(name string, tree *syntax.Regexp) *syntax.Regexp {
	return &syntax.Regexp{Op: syntax.OpCapture, Name: name, Sub: []*syntax.Regexp{tree}}
}

// isLiteral reports whether a part of a pattern matches nothing but its own words and short numbers.
func isLiteral(tree *syntax.Regexp, numbers bool) bool {
	switch tree.Op {
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL, syntax.OpCapture:
		return false
	case syntax.OpCharClass:
		return isSpelling(tree) || numbers && isNumberClass(tree)
	default:
		return !isUnbounded(tree) && !slices.ContainsFunc(tree.Sub, func(sub *syntax.Regexp) bool { return !isLiteral(sub, numbers) })
	}
}

func isUnbounded(tree *syntax.Regexp) bool {
	return tree.Op == syntax.OpStar || tree.Op == syntax.OpPlus || tree.Op == syntax.OpRepeat && tree.Max < 0
}

// isSpelling is true of a class such as [Cc] or [45], which only spells a word in a few ways.
func isSpelling(class *syntax.Regexp) bool {
	const most = 4
	size := 0
	for bounds := range slices.Chunk(class.Rune, 2) {
		size += int(bounds[1]-bounds[0]) + 1
	}
	return size <= most
}

func isNumberClass(class *syntax.Regexp) bool {
	for bounds := range slices.Chunk(class.Rune, 2) {
		if !slices.ContainsFunc([]string{"09", "af", "AF"}, func(digits string) bool {
			return rune(digits[0]) <= bounds[0] && bounds[1] <= rune(digits[1])
		}) {
			return false
		}
	}
	return true
}

// alwaysKnown matches the text that affects a finding, but that no entry's pattern spells out.
var alwaysKnown = sync.OnceValue(func() (matchers []*matcher) {
	patterns := []catalog.Pattern{ // which device is at which address
		catalog.PCIAddress + `|\b(?:0x)?[0-9a-f]{2}:(?:0x)?[0-9a-f]{2}\.[0-7]\b`,
		`^(?:pci|vfio-pci|pcieport|pciehp|dpc|ib_mthca|ib_qib|hfi1|efa):? ` + catalog.PCIAddress,
		`\[[0-9a-f]{4}:[0-9a-f]{4}\](?: type 0[01] class 0x[0-9a-f]{6}| error status)?`,
		`^[0-9a-f:]+\.[0-7] (?:(?:Infiniband|Ethernet|Network) |[\w -]+ )controller\b(?:.*Mellanox)?`,
	}
	for _, l := range layers.All {
		patterns = append(patterns, l.Preserve)
	}
	for _, p := range patterns {
		matchers = append(matchers, newMatcher(p))
	}
	return matchers
})

// Glossary lists the catalogue's phrases and identifiers that redaction keeps in any message.
func Glossary() []string {
	const lastErrno = 133
	var glossary []string
	for errno := range syscall.Errno(lastErrno) {
		glossary = append(glossary, (errno + 1).Error())
	}
	for _, l := range layers.All {
		if l.Phrases != nil {
			glossary = append(glossary, l.Phrases()...)
		}
	}
	for l, e := range layers.Entries {
		if !namesPrograms(l) {
			glossary = append(glossary, identifier().FindAllString(exampleWithoutNames(l, e)+" "+string(e.Pattern), -1)...)
		}
	}
	return glossary
}

var (
	// identifier matches the name of a function or of a field.
	identifier = lazy.Compile(`\w+_\w+`)
	// program matches where the kernel's messages name one.
	program = lazy.Compile(`\b(?:process|task) \S+(?: \(\S+\))?|"[^"]*"`)
)

// isAboutDevices is false of the layers that may name a peer or a user.
func isAboutDevices(l *catalog.Layer) bool {
	return l.Class == catalog.Driver || l.Class == catalog.Platform
}

// DeviceExamples lists the examples of the layers whose messages are only about hardware.
func DeviceExamples() []string {
	var examples []string
	for l, e := range layers.Entries {
		if isAboutDevices(l) {
			examples = append(examples, exampleWithoutNames(l, e))
		}
	}
	return examples
}

// namesPrograms is true of jobs and tools, whose entries are full of names that a site may use too.
func namesPrograms(l *catalog.Layer) bool { return l.Class == catalog.Job || l.Class == catalog.Tool }

func exampleWithoutNames(l *catalog.Layer, e *catalog.Entry) string {
	if namesPrograms(l) {
		return ""
	}
	return strings.TrimSpace(program().ReplaceAllString(e.Example, ""))
}
