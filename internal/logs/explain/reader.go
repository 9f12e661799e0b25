package explain

import (
	"strings"
	"sync"

	"github.com/ibdoctor/ibdoctor/internal/logs"
)

type listing struct {
	*layer
	*entry
}

// arranged is the catalogue, ready for matching.
type arranged struct {
	entries  index[listing]
	speakers index[*layer]
	byLayer  map[*layer]layerPatterns
}

type layerPatterns struct {
	speaker, complaint *matcher
	details            []indexed[*entry]
}

var arrangement = sync.OnceValue(func() *arranged {
	c := &arranged{byLayer: map[*layer]layerPatterns{}}
	for _, l := range catalogue {
		patterns := layerPatterns{speaker: c.speakers.add(l.speaker, l), complaint: newMatcher(l.complaint)}
		for i := range l.entries {
			if e := &l.entries[i]; e.role == detail {
				patterns.details = append(patterns.details, indexed[*entry]{e, newMatcher(e.pattern)})
			} else {
				c.entries.add(e.pattern, listing{l, e})
			}
		}
		c.byLayer[l] = patterns
	}
	return c
})

const (
	longestBlock = 60 // lines of one message
	mostRecent   = 512
)

// A reader makes messages of records.
type reader struct {
	// recent spares the matching in a flood, which repeats a few texts but for the process id.
	recent map[string]*message

	// Of the record in hand.
	record logs.Record
	lower  string
	claims []claim
}

// A claim is a record as one layer would read it.
type claim struct {
	message
	spoken bool // it has the layer's prefix
}

// read returns nil for an ordinary record. The previous message, if any, is the
// one that this may be a detail of.
func (r *reader) read(record logs.Record, previous *message) *message {
	key := withoutProcess(record.Text)
	if known := r.recent[key]; known != nil {
		m := *known
		m.Record = record
		m.Text = record.Text[m.start:]
		return &m
	}
	r.record, r.lower, r.claims = record, strings.ToLower(record.Text), r.claims[:0]
	m := r.catalogued()
	if m == nil {
		if m = r.detailOf(previous); m == nil {
			m = r.unknown()
		}
		return m
	}
	if r.recent == nil || len(r.recent) == mostRecent {
		r.recent = map[string]*message{}
	}
	if pid := strings.Index(record.Text, processMark); pid < 0 || pid >= m.start {
		known := *m
		r.recent[key] = &known
	}
	return m
}

const processMark = "(pid "

func withoutProcess(text string) string {
	before, after, found := strings.Cut(text, processMark)
	if !found {
		return text
	}
	return before + processMark + strings.TrimLeft(after, "0123456789")
}

func (r *reader) catalogued() *message {
	for at, pattern := range arrangement().entries.candidates(r.lower) {
		if c := r.claim(at.layer); (c.spoken || at.unmistakable) && !r.isHearsay(at.layer) {
			if m := c.as(at.entry, pattern.compiled()); m != nil {
				return m
			}
		}
	}
	return nil
}

func (r *reader) isHearsay(l *layer) bool {
	return l.kind != tool && l.kind != job && r.record.QuotesKernel()
}

func (r *reader) detailOf(previous *message) *message {
	if previous == nil || r.record.Line-previous.Line > longestBlock {
		return nil
	}
	for _, d := range arrangement().byLayer[previous.layer].details {
		if !d.mayMatch(r.lower) {
			continue
		}
		if m := r.claim(previous.layer).as(d.value, d.compiled()); m != nil {
			m.row = r.record.Line - previous.Line
			return m
		}
	}
	return nil
}

// These stand in for an entry.
var (
	unknownError  = entry{outcome: unrecognised}
	unknownRemark = entry{outcome: unrecognisedRemark}
)

// unknown returns a line of some layer's that no entry knows, unless it is an ordinary one.
func (r *reader) unknown() *message {
	for l := range arrangement().speakers.candidates(r.lower) {
		switch c := r.claim(l); {
		case !c.spoken, r.isHearsay(l):
		case l.complaint != "":
			if arrangement().byLayer[l].complaint.compiled().MatchString(c.Text) {
				return c.as(&unknownError, nil)
			}
		case c.Error || soundsLikeError(c.body):
			return c.as(&unknownError, nil)
		case soundsLikeWarning(c.body):
			return c.as(&unknownRemark, nil)
		}
	}
	return nil
}

func (r *reader) claim(l *layer) *claim {
	for i := range r.claims {
		if c := &r.claims[i]; c.layer.speaker == l.speaker && c.layer.kind == l.kind {
			c.layer = l
			return c
		}
	}
	r.claims = append(r.claims, l.claim(r.record, r.lower))
	return &r.claims[len(r.claims)-1]
}

func (l *layer) claim(record logs.Record, lower string) claim {
	c := claim{message: message{Record: record, layer: l, match: match{body: record.Text}}}
	speaker := arrangement().byLayer[l].speaker
	if l.speaker == "" || !speaker.mayMatch(lower) {
		return c
	}
	at := speaker.compiled().FindStringSubmatchIndex(record.Text)
	if at == nil {
		return c
	}
	c.spoken, c.body = true, strings.TrimLeft(record.Text[at[1]:], " ")
	if l.kind == cardDriver { // people quote these in mid-sentence
		c.start, c.Text = at[0], record.Text[at[0]:]
	}
	for i, name := range speaker.compiled().SubexpNames() {
		switch start, end := at[2*i], at[2*i+1]; {
		case name == "body" && start >= 0:
			c.body = record.Text[start:]
		case name != "" && start < end:
			c.named = append(c.named, capture{name, record.Text[start:end]})
		}
	}
	return c
}
