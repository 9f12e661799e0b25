package snapshot

import (
	"strings"
	"sync"

	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/logs"
	"github.com/ibdoctor/ibdoctor/internal/logs/explain"
	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
)

// technicalValue matches drivers' names, and numbers whose label or unit shows that they are not addresses.
var technicalValue = lazy.Compile(`\b(?:` + rdmaDrivers + `)\b|^(?:` + otherDrivers + `):? [0-9a-f]{4,8}:[0-9a-f]{2}:|^(?:` + moduleLoaders + `)[\[:]` +
	`|\b(?:syndrome?|synd|vend_err|assert_\w+(?:\[\d\])?|hw_id|fw_ver|buf\[[0-9a-f]{2}\]|(?i:qpn?|cqn))[ :=(]+(?:0x[0-9a-f]{1,8}|[0-9a-f]{8})\b` +
	`|\bTLP Header:(?: +(?:0x)?[0-9a-f]{8}\b)+` +
	`|\b(?:version|version is|fw_ver|driver):? v?\d{1,5}\.\d{1,5}(?:\.\d{1,5})?(?:-\d{1,4}(?:\.\d{1,3}){0,2})?` +
	`|\b\d{1,6}(?:\.\d{1,3})? ?(?:[GM]b/s|[GM]bps|GT/s|W|ms|msecs|kB)\b|\bx(?:1|2|4|8|16)\b|\b0xfffff[0-9a-f]{3}\b|\.[ch]:\d{1,5}\b`)

// An error CQE holds a status and no address, unlike other dumps.
var (
	errorCQE = lazy.Compile(`error cqe|Error CQE: at |completion with error:`)
	dump     = lazy.Compile(`(?: +(?:[0-9a-f]{8}|[0-9a-f]{2})\b:?){16,}`)
)

// commonPhrases help a reader, though no pattern needs them.
var commonPhrases = []string{
	"failed", "error", "err", "timeout", "timed out", "status", "port", "pid", "ret", "rc", "a", "bad", "nvme",
	"AER", "PCIe", "QP", "CQ", "EQ", "MTU", "GID",
	"Link up", "Link down", "enabling device", "Connection to", "Unknown symbol", "transmit timed out", "permissive", "mlx5_cmd_check",
	"Mellanox ConnectX InfiniBand driver", "Mellanox ConnectX HCA Ethernet driver",
}

// phrases holds identifiers, and the pairs of words that follow each other in a phrase. A single
// ordinary word is not enough, since it may be a host name. All are in lower case.
type phrases map[[2]string]bool

// wordsIn leaves out numbers, so that repeats of a message keep the same words.
func wordsIn(s *markedText) []*word {
	var words []*word
	for i := range s.words {
		if explain.IsSignificant(s.words[i].text) {
			words = append(words, &s.words[i])
		}
	}
	return words
}

func pair(first, second string) [2]string {
	return [2]string{strings.ToLower(first), strings.ToLower(second)}
}

func phrasesOf(texts ...string) phrases {
	known := phrases{}
	for _, text := range texts {
		s := splitWords(text)
		if len(s.words) == 1 {
			known[pair(s.words[0].text, "")] = true
		}
		words := wordsIn(s)
		for i := 1; i < len(words); i++ {
			known[pair(words[i-1].text, words[i].text)] = true
		}
	}
	return known
}

var (
	glossary      = sync.OnceValue(func() phrases { return phrasesOf(append(explain.Glossary(), commonPhrases...)...) })
	devicePhrases = sync.OnceValue(func() phrases { return phrasesOf(explain.DeviceExamples()...) })
)

// addHostNames records the host names, so that none is kept as the name of a device or a driver.
func (r *redactor) addHostNames(facts *host.Facts) {
	names := []string{facts.Name, facts.Identity.Host}
	for _, record := range facts.Log.Or(logs.Log{}).Records {
		names = append(names, record.Host)
	}
	for _, name := range names {
		short, _, _ := strings.Cut(name, ".")
		r.hostNames[strings.ToLower(short)] = true
	}
}

// record redacts the text, which needs the original values of the other fields.
func (r *redactor) record(record *logs.Record) {
	original := *record
	record.Text = r.message(original)
	*record = explain.PreserveMeaning(original, *record)
}

func (r *redactor) message(record logs.Record) string {
	s := splitWords(record.Text)
	knownText := explain.KnownTextOf(record)
	copy(s.required, knownText.Known)

	s.allow(standardName)
	s.allow(technicalValue)
	if errorCQE().MatchString(record.Text) {
		s.allow(dump)
	}
	for i := range s.words {
		w := &s.words[i]
		w.safe = (w.safe || glossary()[pair(w.text, "")]) && !r.hostNames[strings.ToLower(w.text)]
	}

	// A known phrase is kept even if a word of it is a host name, since replacing that word would reveal the name.
	examples := devicePhrases()
	if !knownText.AboutDevice {
		examples = phrasesOf(knownText.Example)
	}
	words := wordsIn(s)
	for i := 1; i < len(words); i++ {
		both := pair(words[i-1].text, words[i].text)
		if glossary()[both] || examples[both] {
			words[i-1].safe = true
			words[i].safe = true
		}
	}
	return r.rewrite(s)
}
