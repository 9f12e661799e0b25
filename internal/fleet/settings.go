package fleet

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/hostlist"
	"github.com/ibdoctor/ibdoctor/internal/policy"
)

// A site holds the settings of a fleet. Hosts that no ignore rule names share one policy.
type site struct {
	shared policy.Policy
	byHost map[string][]policy.Scoped[finding.ID]
}

// newSite turns ID@HOSTS into ID, and ID@HOSTS/WHERE into ID@WHERE, for those hosts alone.
func newSite(settings policy.Policy, members []Member) (site, error) {
	s := site{settings, map[string][]policy.Scoped[finding.ID]{}}
	if len(settings.Ignored) == 0 {
		return s, nil
	}
	known := hostlist.NewIndex(nil)
	for _, m := range members {
		known.Add(m.Host)
	}
	total := 0
	for _, rule := range settings.Ignored {
		hosts, where, _ := strings.Cut(string(rule.Where), "/")
		names, _ := hostlist.Expand(hosts) // if it is not a range, it may still name a device
		total += len(names)
		if err := policy.RangeLimit.CheckItems(total, "hosts"); err != nil {
			return s, fmt.Errorf("cannot use ignore: %w", err)
		}
		for _, name := range names {
			host, found := known.Find(name)
			if found {
				s.byHost[host] = append(s.byHost[host], policy.Scoped[finding.ID]{Value: rule.Value, Where: policy.Where(where)})
			}
		}
	}
	return s, nil
}

func (s site) policyOf(host string) policy.Policy {
	own := s.shared
	own.Ignored = append(slices.Clip(own.Ignored), s.byHost[host]...)
	return own
}

// perHost caches the result for each key, for all hosts that have no ignore rules of their own.
func perHost[K comparable, V any](s site, judge func(K, policy.Policy) V) func(K, string) V {
	known := map[K]V{}
	return func(key K, host string) V {
		if s.byHost[host] != nil {
			return judge(key, s.policyOf(host))
		}
		value, seen := known[key]
		if !seen {
			value = judge(key, s.shared)
			known[key] = value
		}
		return value
	}
}

// subject gives a name in a report the aliases by which a setting may refer to it.
func (h *hardware) subject(name string) finding.Subject {
	subject := finding.Named(name)
	if name == "" {
		return subject
	}
	device, number := cutPort(name)
	owner := h.hcaNamed(device)
	for _, alias := range []string{device, string(owner.PCI), owner.PSID} {
		if alias != "" {
			subject.Aliases = append(subject.Aliases, finding.Alias{Name: alias, Port: number})
		}
	}
	return subject
}

// cutPort splits "mlx5_0:1" into mlx5_0 and 1. The port is zero if the name has none.
func cutPort(name string) (device string, port uint8) {
	at := strings.LastIndexByte(name, ':')
	number, err := strconv.ParseUint(name[at+1:], 10, 8)
	if at < 0 || err != nil {
		return name, 0
	}
	return name[:at], uint8(number)
}
