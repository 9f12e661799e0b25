package logs

import (
	"encoding/binary"
	"iter"
	"math/bits"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/input"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// A Filter searches for hundreds of keywords in one pass. It indexes each by its rarest five bytes, which contain two 4-grams, so
// it needs to hash only every other gram of the text. The look-ups are independent of each other, which makes this several times
// as fast as an automaton.
type Filter struct {
	grams    [1 << hashBits]uint8  // which grams of some word have this hash
	buckets  [1 << bucketBits]link // the first keyword whose first gram has this hash
	keywords []keyword
	survey   *Survey // see [Filter.WithSurvey]
}

// A Topic is what a line is about. It decides whether a host's facts keep the line, and how many like it.
type Topic int

// The topics. A line with keywords of several has the first.
const (
	RDMA         Topic = iota // the RDMA drivers and their modules
	Bus                       // PCIe, the IOMMU and BARs, of any device
	Boot                      // evidence about the machine
	Storage                   // what runs over RDMA in the kernel
	Memory                    // the OOM killer
	Traces                    // the lines that say why a stack trace follows
	Programs                  // tools, libraries and jobs
	formatMarker              // not a message, but it says how to read the lines after it
	failure                   // not a keyword of the catalogue, but a word that any message may have
	rdmaName                  // likewise, and it ties a failure to RDMA
)

// NewFilter returns a filter for the lines that have one of the keywords. A keyword is case-sensitive,
// does not match after a letter, and needs at least four bytes. In it, # stands for any digit.
func NewFilter(keywords iter.Seq2[string, Topic]) *Filter {
	f := newFilter(keywords)
	for _, text := range []string{input.ClushRule, " [s=", "__CURSOR=", `"MESSAGE":[`, "last message repeated"} {
		f.add(text, formatMarker)
	}
	return f
}

func newFilter(keywords iter.Seq2[string, Topic]) *Filter {
	const usualKeywords = 1500
	f := &Filter{keywords: make([]keyword, 0, usualKeywords)}
	// Fresh memory that is read before it is written takes two page faults for each page.
	clear(f.grams[:])
	for text, t := range keywords {
		f.add(text, t)
	}
	return f
}

type gram uint32

const (
	gramSize   = 4
	hashBits   = 18
	bucketBits = 11

	firstGram, secondGram = 1, 2
)

type keyword struct {
	text   string
	topic  Topic
	gramAt int32
	next   link // in its bucket
}

// A link is a position in a filter's keywords that counts from 1, or 0 for none.
type link int32

func gramOf(text []byte) gram { return gram(binary.LittleEndian.Uint32(text)) }

// hash uses only the low half of the last byte, so that 16 table entries cover any byte there.
func (g gram) hash() uint32 { return uint32(g) * (0x85ebca7 << 4) >> (32 - hashBits) }

func (g gram) bucket() uint32 { return g.hash() >> (hashBits - bucketBits) }

func (f *Filter) add(text string, t Topic) {
	if before, after, found := strings.Cut(text, "#"); found {
		for _, digit := range digits {
			f.add(before+string(digit)+after, t)
		}
		return
	}
	w := keyword{text: text, gramAt: int32(rarestAt(text)), topic: t}
	var five [gramSize + 1]byte
	whole := copy(five[:], text[w.gramAt:]) == len(five)
	first := gramOf(five[:])
	f.keywords = append(f.keywords, w)
	last := &f.buckets[first.bucket()]
	for *last != 0 {
		last = &f.keywords[*last-1].next
	}
	*last = link(len(f.keywords))
	f.grams[first.hash()] |= firstGram
	f.grams[gramOf(five[1:]).hash()] |= secondGram
	for ; !whole && five[gramSize] < 16; five[gramSize]++ {
		f.grams[gramOf(five[1:]).hash()] |= secondGram
	}
}

// find returns where the first word starts, or -1.
func (f *Filter) find(text []byte) (start int, t Topic) {
	for start, t := range f.all(text) {
		return start, t
	}
	return -1, 0
}

func (f *Filter) matches(line []byte) bool {
	at, _ := f.find(line)
	return at >= 0
}

// all yields where each word starts. A keyword of the catalogue does not count in the middle of another word.
func (f *Filter) all(text []byte) iter.Seq2[int, Topic] {
	return func(yield func(int, Topic) bool) {
		for at := range f.candidates(text) {
			for next := f.buckets[gramOf(text[at:]).bucket()]; next != 0; {
				w := &f.keywords[next-1]
				next = w.next
				start := at - int(w.gramAt)
				end := start + len(w.text)
				if start < 0 || end > len(text) || text[start] != w.text[0] || text[end-1] != w.text[len(w.text)-1] || string(text[start:end]) != w.text {
					continue
				}
				inWord := start > 0 && words.IsLetter(text[start-1]) && words.IsLetter(text[start])
				if (!inWord || w.topic > formatMarker) && !yield(start, w.topic) {
					return
				}
			}
		}
	}
}

const (
	stride    = 8
	batchSize = 256 // strides
)

// A window is the bytes that the grams of one stride cover, and a batch those of many.
type (
	window = [stride + gramSize]byte
	batch  = [batchSize*stride + gramSize]byte
)

// candidates yields the positions where a keyword's first gram may be.
func (f *Filter) candidates(text []byte) iter.Seq[int] {
	return func(yield func(int) bool) {
		inStride := func(start int) bool {
			for found := f.pairs((*window)(text[start:])); found != 0; found &= found - 1 {
				if !yield(start + bits.TrailingZeros(found)) {
					return false
				}
			}
			return true
		}
		var strides [batchSize]uint8
		at := 0
		for ; len(text)-at >= len(batch{}); at += batchSize * stride {
			for _, i := range f.sift((*batch)(text[at:]), &strides) {
				if !inStride(at + int(i)*stride) {
					return
				}
			}
		}
		for ; len(text)-at >= len(window{}); at += stride {
			if !inStride(at) {
				return
			}
		}
		for ; at+gramSize <= len(text); at++ {
			if f.grams[gramOf(text[at:]).hash()]&firstGram != 0 && !yield(at) {
				return
			}
		}
	}
}

// sift returns the strides that have a gram of some keyword. A search spends most of its time here.
// One in five has such a gram, so a branch would often be mispredicted.
func (f *Filter) sift(text *batch, strides *[batchSize]uint8) []uint8 {
	grams, count := &f.grams, uint(0)
	for at := 0; at < batchSize*stride; at += stride {
		w := (*window)(text[at : at+len(window{})])
		found := grams[gramOf(w[1:]).hash()] | grams[gramOf(w[3:]).hash()] | grams[gramOf(w[5:]).hash()] | grams[gramOf(w[7:]).hash()]
		strides[uint8(count)] = uint8(uint(at) / stride)
		count += (uint(found) + 3) >> 2 // one unless found is zero
	}
	return strides[:count]
}

// pairs returns a bit for each position of a stride where a first gram is followed by a second one.
func (f *Filter) pairs(w *window) uint {
	kinds := func(at int) uint { return uint(f.grams[gramOf(w[at:]).hash()]) }
	even := kinds(0) | kinds(2)<<2 | kinds(4)<<4 | kinds(6)<<6 | kinds(8)<<8
	odd := kinds(1) | kinds(3)<<2 | kinds(5)<<4 | kinds(7)<<6
	const firstGrams = 0b01010101
	return even&(odd>>1)&firstGrams | (odd&(even>>3)&firstGrams)<<1
}

// topicOf returns the topic of a message, and the position of its first keyword, or -1. If that keyword is of Programs or Boot, it
// decides. Otherwise the topic that is declared first wins.
func (f *Filter) topicOf(message string) (t Topic, first int) {
	t, first = formatMarker, -1
	for rest := []byte(message); t != RDMA; {
		at, found := f.find(rest)
		if at < 0 {
			break
		}
		if first < 0 && found != formatMarker {
			first = len(message) - len(rest) + at
			if found == Programs || found == Boot {
				return found, first
			}
		}
		t, rest = min(t, found), rest[at+1:]
		for len(rest) > 0 && words.IsLetter(rest[0]) {
			rest = rest[1:]
		}
	}
	return t, first
}
