package hostlist

import (
	"net/netip"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/words"
)

// A Index knows hosts by their names, with or without a domain.
type Index struct {
	Names   map[string]bool
	byShort map[string][]string
}

func NewIndex(names []string) Index {
	r := Index{map[string]bool{}, map[string][]string{}}
	for _, name := range names {
		r.Add(name)
	}
	return r
}

func (r Index) Add(name string) {
	if short := ShortName(name); !r.Names[name] {
		r.Names[name], r.byShort[short] = true, append(r.byShort[short], name)
	}
}

// Find never joins two names with different domains.
func (r Index) Find(name string) (string, bool) {
	if r.Names[name] {
		return name, true
	}
	if listed := r.byShort[ShortName(name)]; len(listed) == 1 {
		return listed[0], strings.EqualFold(name, listed[0]) || !strings.Contains(name, ".") || !strings.Contains(listed[0], ".")
	}
	return "", false
}

// ShortName leaves out the domain, as pdsh does.
func ShortName(name string) string {
	if name == "" || words.IsDigit(name[0]) {
		if _, err := netip.ParseAddr(name); err == nil {
			return name
		}
	}
	short, _, _ := strings.Cut(name, ".")
	return strings.ToLower(short)
}
