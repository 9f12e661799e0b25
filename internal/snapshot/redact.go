package snapshot

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/fabric"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/lazy"
)

// A redactor gives each secret a stand-in, the same wherever it occurs. They are
// numbered, not hashed: a GUID is short enough to be guessed from its hash.
type redactor struct {
	standIns map[string]map[string]int // by kind, then by secret
	words    map[string]string         // names and serial numbers, to be replaced in free text too
}

func (r *redactor) number(kind, secret string) int {
	if r.standIns[kind] == nil {
		r.standIns[kind] = map[string]int{}
	}
	if r.standIns[kind][secret] == 0 {
		r.standIns[kind][secret] = len(r.standIns[kind]) + 1
	}
	return r.standIns[kind][secret]
}

// redacted works on encoded facts, so that the caller's are left alone.
func redacted(encoded []byte) ([]byte, error) {
	facts := host.NewFacts()
	if err := json.Unmarshal(encoded, facts); err != nil {
		return nil, err
	}
	r := &redactor{map[string]map[string]int{}, map[string]string{}}
	r.names(facts)
	r.log(facts)
	encoded, err := json.Marshal(facts)
	// Addresses hide anywhere, even in the names of devices and interfaces.
	return jsonString().ReplaceAllFunc(encoded, func(s []byte) []byte { return []byte(r.addresses(string(s))) }), err
}

func sorted[K cmp.Ordered, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }

func (r *redactor) names(facts *host.Facts) {
	facts.Name, facts.Identity = r.hostName(facts.Name), host.Identity{}
	for _, name := range sorted(facts.Devices) {
		device := facts.Devices[name]
		device.Description = r.description(device.Description)
		facts.Devices[name] = device
	}
	for _, port := range sorted(facts.Uplinks) {
		uplink := facts.Uplinks[port]
		if probe, ok := uplink.Probe.Get(); ok {
			probe.Description = r.description(probe.Description)
			uplink.Probe = fact.Known(probe)
		}
		if neighbour, ok := uplink.Neighbour.Get(); ok {
			neighbour.Description = r.description(neighbour.Description)
			uplink.Neighbour = fact.Known(neighbour)
		}
		sightings := uplink.Survey.Or(fabric.Survey{}).Sightings
		for i, seen := range sightings {
			sightings[i].Description, sightings[i].ListedName = r.description(seen.Description), r.description(seen.ListedName)
		}
		facts.Uplinks[port] = uplink
	}
	for _, address := range sorted(facts.Labels) {
		if label, ok := facts.Labels[address].Get(); ok && label.Serial != "" {
			r.words[label.Serial] = fmt.Sprintf("serial-%d", r.number("serial", label.Serial))
			label.Serial = r.words[label.Serial]
			facts.Labels[address] = fact.Known(label)
		}
	}
}

// hostName treats node7 and node7.example.org as one.
func (r *redactor) hostName(name string) string {
	if name == "" {
		return ""
	}
	short, _, _ := strings.Cut(name, ".")
	standIn := fmt.Sprintf("redacted-%d", r.number("name", strings.ToLower(short)))
	r.words[name], r.words[short] = standIn, standIn
	return standIn
}

var adapterDescription = lazy.Compile(`^(\S+)( (?:mlx\d_\d+|HCA-\d+))$`)

// description keeps only the adapter's name, of the usual "HOST mlx5_0".
func (r *redactor) description(text fact.Of[string]) fact.Of[string] {
	description, ok := text.Get()
	if !ok || description == "" {
		return text
	}
	if g := adapterDescription().FindStringSubmatch(description); g != nil {
		return fact.Known(r.hostName(g[1]) + g[2])
	}
	r.words[description] = fmt.Sprintf("redacted-%d", r.number("name", description))
	return fact.Known(r.words[description])
}

func (r *redactor) log(facts *host.Facts) {
	log, ok := facts.Log.Get()
	if !ok {
		return
	}
	log.Source = "the kernel log" // a file's name may hold the host's
	for i := range log.Records {
		log.Records[i].Host = r.hostName(log.Records[i].Host)
	}
	delete(r.words, "")
	secrets := sorted(r.words)
	slices.Reverse(secrets) // so that a long name comes before its short form
	for i := range secrets {
		secrets[i] = regexp.QuoteMeta(secrets[i])
	}
	if secret, err := regexp.Compile(`(?i)\b(?:` + strings.Join(secrets, "|") + `)(?:\.[a-zA-Z][\w.-]*)?\b`); err == nil && len(secrets) > 0 {
		for i := range log.Records {
			log.Records[i].Text = secret.ReplaceAllStringFunc(log.Records[i].Text, func(word string) string {
				if standIn, known := r.words[word]; known {
					return standIn
				}
				return r.hostName(word) // in another case, or with its domain
			})
		}
	}
	facts.Log = fact.Known(log)
}

var (
	jsonString = lazy.Compile(`"(?:[^"\\]|\\.)*"`)
	// The longer forms come first: the 20 bytes of an IPoIB address hold a MAC's shape.
	address = lazy.Compile(`(?i)(?P<gid>\b(?:[0-9a-f]{4}:){7}[0-9a-f]{4}\b|\bfe80::[0-9a-f:]+\b)` +
		`|(?P<bytes>\b(?:[0-9a-f]{2}[:-]){5,19}[0-9a-f]{2}\b)` +
		`|(?P<guid>\b(?:[0-9a-f]{4}:){3}[0-9a-f]{4}\b|\b0x[0-9a-f]{12,16}\b|[0-9a-f]{16}\b)` +
		`|(?P<name>\benx[0-9a-f]{12}\b)` +
		`|(?P<ip>\b(?:\d{1,3}\.){3}\d{1,3}\b)`)
)

func (r *redactor) addresses(text string) string {
	return address().ReplaceAllStringFunc(text, func(found string) string {
		groups := address().FindStringSubmatch(found)
		is := func(kind string) bool { return groups != nil && groups[address().SubexpIndex(kind)] != "" }
		switch {
		case is("gid"):
			gid, _ := ib.ParseGID(found)
			return "fe80::" + colons(r.guid(gid.GUID))
		case is("guid"):
			guid, _ := ib.ParseGUID(found)
			return r.guidLike(found, guid)
		case is("ip"):
			if _, err := netip.ParseAddr(found); err != nil {
				return found
			}
			n := r.number("ip", found)
			return fmt.Sprintf("198.18.%d.%d", n>>8&0xff, n&0xff) // a range that is never routed
		case is("name"):
			return fmt.Sprintf("enx%012x", r.number("mac", found))
		}
		n := r.number("mac", strings.ToLower(found))
		return fmt.Sprintf("02:00:00:00:%02x:%02x", n>>8&0xff, n&0xff)
	})
}

// guid leaves all zeros and all ones, which are evidence and nobody's secret.
func (r *redactor) guid(guid ib.GUID) ib.GUID {
	const locallyAssigned = 0x02 << 56
	if guid == 0 || guid == ^ib.GUID(0) {
		return guid
	}
	return locallyAssigned | ib.GUID(r.number("guid", guid.String()))
}

func (r *redactor) guidLike(original string, guid ib.GUID) string {
	switch standIn := r.guid(guid); {
	case strings.Contains(original, ":"):
		return colons(standIn)
	case strings.HasPrefix(strings.ToLower(original), "0x"):
		return standIn.String()
	default:
		return strings.TrimPrefix(standIn.String(), "0x")
	}
}

func colons(guid ib.GUID) string {
	s := strings.TrimPrefix(guid.String(), "0x")
	return s[:4] + ":" + s[4:8] + ":" + s[8:12] + ":" + s[12:]
}
