package logs

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
)

// maxMessage is the kernel's own limit.
const maxMessage = 1024

// messages turns paragraphs into records.
type messages struct {
	filter *Filter
	found  func(Record, Topic)
	host   string // from a heading, for the lines that name none

	beforeDump Record // waits for the hex dump that follows it
	dumpLines  int    // how many more it may have

	last      Record // which syslog may say was repeated
	lastTopic Topic
}

var (
	// messageStart matches the start of another message, in text whose line breaks were lost.
	messageStart = lazy.Compile(`^(?:\[ ?\d{1,10}\.\d{6}\]|\[\w{3} ` + syslogTime + ` \d{4}\]|` +
		`(?:` + syslogTime + `|` + isoTime + `) \S+ kernel:|(?:mlx[45]_(?:core|en)|ib_mthca)(?: [0-9a-f:.]{12,})?: )`)
	// After these words a driver's name is part of the sentence.
	beforeName = []string{" driver", " module", " of", " for", " by", " load"}
)

// cutMessage splits the first message from any that follow it.
func cutMessage(text string) (first, rest string) {
	const maxStart = 128
	for at := range len(text) - len(" mlx") {
		if text[at] != ' ' {
			continue
		}
		first, rest = text[:at], text[at+1:]
		if start := rest[:min(len(rest), maxStart)]; mayStartMessage(start) && messageStart().MatchString(start) &&
			!slices.ContainsFunc(beforeName, func(word string) bool { return strings.HasSuffix(first, word) }) {
			return first, rest
		}
	}
	return text, ""
}

// mayStartMessage is a fast test that avoids the regular expression for most words.
func mayStartMessage(text string) bool {
	switch first, three := text[0], text[:3]; {
	case first == '[':
		return !strings.HasPrefix(text, "[mem 0x")
	case three[:2] == "20", first <= 'S' && first >= 'A' && strings.Contains(month, three):
		return strings.Contains(text, " kernel:")
	default:
		return three == "mlx" || three == "ib_"
	}
}

// addParagraph passes on the messages in a paragraph, usually one. Each starts as a copy of known.
func (m *messages) addParagraph(text string, known Record) {
	for text != "" {
		r := known
		whole := m.filter.stripPrefixes(&r, text)
		r.Text, text = cutMessage(whole)
		if r.FromProgram() {
			if text != "" && !isTimed(text) && strings.Contains(r.Text, " ") { // it only quotes a driver
				r.Text, text = whole, ""
			}
			known.Program = "" // it forwards what follows
		}
		r.Host = cmp.Or(r.Host, m.host)
		if !m.repeat(&r) && !r.isUserInput() && !mayHaveKeys(r.Text) {
			m.add(r)
		}
	}
}

// mayHaveKeys recognises the rows of ibdiagnet's db_csv, of which the one with the arguments often names an HCA.
func mayHaveKeys(text string) bool {
	return strings.Contains(text, `"IBDIAGNET `) || strings.Contains(text, ",0x") && rowOfDB().MatchString(text)
}

var rowOfDB = lazy.Compile(`^\S*0x[[:xdigit:]]{16},0x[[:xdigit:]]{16},`)

var hexDump = lazy.Compile(`^(?:cqe_dump: )?(?:[0-9a-f]{8}: )?((?:[0-9a-f]{8} ?){4}|(?:[0-9a-fA-F]{2} ?){16})(?:\| .*)?$`)

func (m *messages) awaitsDump() bool { return m.dumpLines > 0 }

// wants reports whether a line has a keyword or may be part of a dump.
func (m *messages) wants(line []byte) bool { return m.awaitsDump() || m.filter.matches(line) }

func (m *messages) add(r Record) {
	if m.awaitsDump() {
		if g := hexDump().FindStringSubmatch(r.Text); g != nil && r.Host == m.beforeDump.Host {
			m.beforeDump.Text += " " + strings.ToLower(strings.TrimSpace(g[1]))
			if m.dumpLines == 1 {
				m.flush()
			} else {
				m.dumpLines--
			}
			return
		}
		m.flush()
	}
	t, first := m.filter.topicOf(r.Text)
	if first < 0 {
		m.addSuspect(r)
		return
	}
	r.startNear(first)
	r.detach()
	if t <= Boot {
		r.Text = withoutSecrets(r.Text)
	}
	if announcesDump(r.Text) {
		const linesOfCQE = 4
		m.beforeDump, m.dumpLines = r, linesOfCQE
		return
	}
	m.last, m.lastTopic = r, t
	m.found(r, t)
}

// addSuspect passes on a message without a keyword, if it may report a failure.
func (m *messages) addSuspect(r Record) {
	survey := m.filter.survey
	if survey == nil || survey.Suspect == nil {
		return
	}
	first, _ := survey.marker.find([]byte(r.Text))
	if first < 0 {
		return
	}
	if len(r.Text) > maxMessage {
		r.startNear(max(first, findFailure(r.Text)))
	}
	r.detach()
	survey.Suspect(r)
}

// startNear cuts off the start of a long message, such as a progress bar, so that a word is within its limit.
func (r *Record) startNear(word int) {
	if word > maxMessage/2 {
		r.Text = r.Text[word-maxMessage/4:]
	}
}

// detach keeps the record from holding on to a long line.
func (r *Record) detach() {
	r.Text = strings.Clone(strings.ToValidUTF8(r.Text[:min(len(r.Text), maxMessage)], "?"))
	r.Host, r.Date, r.Program = strings.Clone(r.Host), strings.Clone(r.Date), strings.Clone(r.Program)
}

func announcesDump(text string) bool {
	return strings.HasSuffix(text, "error cqe") || strings.HasSuffix(text, "completion with error:") ||
		strings.Contains(text, "Error CQE: at ")
}

func (m *messages) flush() {
	if m.awaitsDump() {
		m.dumpLines = 0
		m.found(m.beforeDump, RDMA)
	}
}

var relevantParameter = lazy.Compile(`^(?:\w*iommu[\w.]*|pci|pcie_\w+|swiotlb|mem|nr_cpus|maxcpus|possible_cpus|lockdown|module\.sig_enforce|(?:mlx|ib_)\w+\.\w+)=|` +
	`blacklist=\S*(?:mlx|ib_)`)

// withoutSecrets reduces two boot lines to the parts that are evidence. The rest names who built the kernel, the disks and the
// boot server, and can contain passwords.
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
		if relevantParameter().MatchString(parameter) {
			kept = append(kept, parameter)
		}
	}
	return strings.Join(kept, " ")
}

// repeated matches syslogd's format, which may name the host, and rsyslog's, which includes the message.
var repeated = lazy.Compile(`^(?:(\S+) )?last message repeated (\d{1,9}) times?$|^message repeated (\d{1,9}) times: \[ ?(.*)\]$`)

// repeat reads syslog's repeat count. It reports whether the record needs no further handling.
func (m *messages) repeat(r *Record) (done bool) {
	if !strings.Contains(r.Text, "message repeated ") {
		return false
	}
	g := repeated().FindStringSubmatch(r.Text)
	if g == nil {
		return false
	}
	r.Repeats, _ = strconv.Atoi(g[2] + g[3])
	if g[2] == "" {
		r.Text = m.filter.stripPrefixes(r, g[4])
		return false
	}
	if m.last.Text != "" && r.Line == m.last.Line+1 && (g[1] == m.last.Host || r.Host == m.last.Host) {
		m.last.Line, m.last.Date, m.last.Repeats = r.Line, strings.Clone(r.Date), r.Repeats
		m.found(m.last, m.lastTopic)
	}
	return true
}
