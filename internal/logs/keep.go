package logs

import (
	"io"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
)

// Read keeps what a text log has of the kernel's relevant messages.
func Read(source string, r io.Reader) (Log, error) {
	var k keeper
	lines, err := scan(r, k.add)
	return k.log(source, lines), err
}

// A keeper bounds a log. The adapters' drivers have one shelf and every other
// device its own, so that no flood pushes out another's lines.
type keeper struct {
	shelves map[shelfKey]*shelf
	count   int
}

type shelfKey struct {
	topic  topic
	device string
}

// A shelf keeps the first records and the latest, and makes room between them.
type shelf struct {
	first, last int // how many at least
	records     []numbered
	dropped     int
}

type numbered struct {
	Record
	order int
}

const (
	keptFirst, keptLast           = 2000, 4000 // of the adapters
	keptFirstOther, keptLastOther = 32, 32
	mostShelves                   = 256
)

var (
	deviceAddress = lazy.Compile(`\b[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]\b`)
	// loadsModules matches the programs whose lines tell why a driver is missing.
	loadsModules = lazy.Compile(`^(modprobe|insmod|openibd|systemd-modules-load)$`)
	// victim matches what the OOM killer says of a process and its owner.
	victim   = lazy.Compile(`(process \d+) \(.*|,?(?:cpuset|oom_memcg|task_memcg)=.*`)
	hungTask = lazy.Compile(`task .* blocked`)
)

// add passes over what is not the kernel's, since a snapshot is given to strangers.
func (k *keeper) add(r Record, t topic) {
	if t == programs || r.isOfProgram() && !loadsModules().MatchString(r.Program) || isAboutUsers(r.Text) {
		return
	}
	key := shelfKey{topic: t}
	if t == memory {
		r.Text = victim().ReplaceAllString(r.Text, "$1")
	}
	if t == traces {
		r.Text = hungTask().ReplaceAllString(r.Text, "task blocked")
	}
	if t == bus {
		key.device = deviceAddress().FindString(r.Text)
	}
	k.count++
	k.shelf(key).add(numbered{r, k.count})
}

// isAboutUsers knows the kernel's lines about programs, files and packets, which may mention a device or its library.
func isAboutUsers(message string) bool {
	return strings.HasPrefix(message, "audit") || strings.HasPrefix(message, "traps: ") ||
		slices.ContainsFunc([]string{"]: segfault at ", " OUT=", "martian source"}, func(words string) bool { return strings.Contains(message, words) })
}

func (k *keeper) shelf(key shelfKey) *shelf {
	if k.shelves == nil {
		k.shelves = map[shelfKey]*shelf{{topic: adapters}: {first: keptFirst, last: keptLast}}
	}
	if k.shelves[key] == nil && len(k.shelves) >= mostShelves {
		key.device = ""
	}
	if k.shelves[key] == nil {
		k.shelves[key] = &shelf{first: keptFirstOther, last: keptLastOther}
	}
	return k.shelves[key]
}

func (s *shelf) add(r numbered) {
	if len(s.records) == s.first+2*s.last {
		s.records = slices.Delete(s.records, s.first, s.first+s.last)
		s.dropped += s.last
	}
	s.records = append(s.records, r)
}

func (k *keeper) log(source string, lines int) Log {
	log := Log{Source: source, Lines: lines}
	var all []numbered
	for key, s := range k.shelves {
		all = append(all, s.records...)
		if key.topic == adapters {
			log.Dropped += s.dropped
		} else {
			log.Thinned += s.dropped
		}
	}
	slices.SortFunc(all, func(a, b numbered) int { return a.order - b.order })
	for _, r := range all {
		log.Records = append(log.Records, r.Record)
	}
	return log
}
