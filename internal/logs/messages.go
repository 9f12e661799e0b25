package logs

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
)

// longestMessage is as in the kernel.
const longestMessage = 1024

// messages turns paragraphs into records.
type messages struct {
	found func(Record, topic)
	host  string // from a heading, for the lines that name none

	dumper    Record // waits for the hex dump that follows it
	dumpLines int    // how many more it may have

	last      Record // which syslog may say was repeated
	lastTopic topic
}

var (
	// messageStart matches what shows, in text whose line breaks were lost, that another message begins.
	messageStart = lazy.Compile(`^(?:\[ ?\d{1,10}\.\d{6}\]|\[\w{3} ` + syslogTime + ` \d{4}\]|(?:` + syslogTime + `|` + isoTime + `) \S+ kernel:|` +
		`(?:mlx[45]_(?:core|en)|ib_mthca)(?: [0-9a-f:.]{12,})?: )`)
	// After these words a driver's name is part of the sentence.
	beforeName = []string{" driver", " module", " of", " for", " by", " load"}
)

// cutMessage parts the first message from any after it.
func cutMessage(text string) (first, rest string) {
	const longestStart = 128
	for at := range len(text) - len(" mlx") {
		if text[at] != ' ' {
			continue
		}
		first, rest = text[:at], text[at+1:]
		if mayStartMessage(rest) && messageStart().MatchString(rest[:min(len(rest), longestStart)]) &&
			!slices.ContainsFunc(beforeName, func(word string) bool { return strings.HasSuffix(first, word) }) {
			return first, rest
		}
	}
	return text, ""
}

// mayStartMessage spares most words the pattern.
func mayStartMessage(text string) bool {
	three := text[:3]
	return text[0] == '[' || three == "mlx" || three == "ib_" || three[:2] == "20" || text[0] <= 'S' && text[0] >= 'A' && strings.Contains(month, three)
}

// undress yields the messages in a paragraph, nearly always one. They start from what is known of them.
func (m *messages) undress(text string, known Record) {
	for text != "" {
		r := known
		whole := r.strip(text)
		if r.Text, text = cutMessage(whole); r.isOfProgram() {
			if text != "" && !isTimed(text) && strings.Contains(r.Text, " ") { // it only quotes a driver
				r.Text, text = whole, ""
			}
			known.Program = "" // what follows, it passes on
		}
		r.Host = cmp.Or(r.Host, m.host)
		if !m.repeat(&r) && !r.isOfUsers() {
			m.add(r)
		}
	}
}

var hexDump = lazy.Compile(`^(?:cqe_dump: )?(?:[0-9a-f]{8}: )?((?:[0-9a-f]{8} ?){4}|(?:[0-9a-fA-F]{2} ?){16})(?:\| .*)?$`)

func (m *messages) awaitsDump() bool { return m.dumpLines > 0 }

func (m *messages) add(r Record) {
	if m.awaitsDump() {
		if g := hexDump().FindStringSubmatch(r.Text); g != nil && r.Host == m.dumper.Host {
			m.dumper.Text += " " + strings.ToLower(strings.TrimSpace(g[1]))
			if m.dumpLines == 1 {
				m.flush()
			} else {
				m.dumpLines--
			}
			return
		}
		m.flush()
	}
	t, first := topicOf(r.Text)
	if first < 0 {
		return
	}
	if first > longestMessage/2 { // as after a progress bar
		r.Text = r.Text[first-longestMessage/4:]
	}
	// The record must not hold on to a long line.
	r.Text = strings.Clone(strings.ToValidUTF8(r.Text[:min(len(r.Text), longestMessage)], "?"))
	r.Host, r.Date, r.Program = strings.Clone(r.Host), strings.Clone(r.Date), strings.Clone(r.Program)
	if t <= boot {
		r.Text = withoutSecrets(r.Text)
	}
	if strings.HasSuffix(r.Text, "error cqe") || strings.HasSuffix(r.Text, "completion with error:") || strings.Contains(r.Text, "Error CQE: at ") {
		const linesOfCQE = 4
		m.dumper, m.dumpLines = r, linesOfCQE
		return
	}
	m.last, m.lastTopic = r, t
	m.found(r, t)
}

func (m *messages) flush() {
	if m.awaitsDump() {
		m.dumpLines = 0
		m.found(m.dumper, adapters)
	}
}

var ourParameter = lazy.Compile(`^(?:\w*iommu[\w.]*|pci|pcie_\w+|swiotlb|mem|nr_cpus|maxcpus|possible_cpus|lockdown|module\.sig_enforce|(?:mlx|ib_)\w+\.\w+)=|` +
	`blacklist=\S*(?:mlx|ib_)`)

// withoutSecrets cuts two boot lines down to their evidence. The rest names who
// built the kernel, the disks and the boot server, and can hold passwords.
func withoutSecrets(message string) string {
	const version, commandLine = "Linux version ", "ommand line: "
	if before, after, found := strings.Cut(message, version); found {
		release, _, _ := strings.Cut(after, " ")
		return before + version + release
	}
	before, after, found := strings.Cut(message, commandLine)
	if !found {
		return message
	}
	kept := []string{before + strings.TrimSpace(commandLine)}
	for parameter := range strings.FieldsSeq(after) {
		if ourParameter().MatchString(parameter) {
			kept = append(kept, parameter)
		}
	}
	return strings.Join(kept, " ")
}
