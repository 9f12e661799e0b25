// Package paste fills a host's facts from the output of other tools, as it is
// saved or pasted: ibstat, ibstatus, ibv_devinfo, ibdev2netdev, lspci, uptime,
// dmesg and the firmware tools, alone or mixed.
package paste

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/input"
	"github.com/ibdoctor/ibdoctor/internal/logs"
	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
)

// ErrNothing means that no line of the text came from a tool that this package reads.
var ErrNothing = errors.New("it holds no output of ibstat, ibstatus, ibv_devinfo, lspci, mstflint, mlxfwmanager, ethtool -i or devlink, and no driver's lines from dmesg")

var errSeveralHosts = errors.New("it is of several hosts; give one host's output at a time")

const (
	mostEntries = 20_000 // of devices with their ports, of PCI functions of any kind, and of queries
	mostLines   = 500_000
)

var errTooLong = errors.New("it has over " + strconv.Itoa(mostLines) + " lines; give a log that long with --log, or to explain")

var (
	// fanOut is a heading behind the host name that pdsh or clush put before each line.
	fanOut       = lazy.Compile(`^([\w.-]+:) (?:CA '|hca_id:|Image type:|PSID:|FW Version:|Device #|driver: |firmware-version:|pci/|Infiniband device '|[0-9a-f:]{5,}\.[0-7] [A-Z]|\[\S+@)`)
	prompt       = lazy.Compile(`^(\[?\S+@\S+.*[#$]( |$)|[#$] )`)
	uptimeReport = lazy.Compile(`\bup (?:(\d{1,5}) days?, )?(?:(\d\d?):(\d\d)|(\d\d?) min),.*load average`)
	// noDevices is ibstatus's. ibv_devinfo says the like when it only lacks a library.
	noDevices  = lazy.Compile(`^Fatal error: (No devices|device '\*': sys files not found)`)
	kernelLine = lazy.Compile(`\b(mlx[45]_(core|en|ib)|ib_mthca)( [0-9a-f:.]+)?: |<mlx4_ib>`)
)

// Read parses UTF-8 text. What the text does not show is left as not captured.
func Read(content []byte) (*host.Facts, error) {
	if max(bytes.Count(content, []byte("\n")), bytes.Count(content, []byte("\r"))/2) > mostLines { // a terminal may double each CR
		return nil, errTooLong
	}
	facts := host.NewFacts()
	devices, bus, queries := newDeviceReader(), newBusReader(), &queryReader{}
	var prefix string
	for lines := input.Lines(bytes.NewReader(content)); lines.Scan(); {
		line := input.Clean(lines.Text())
		if g := fanOut().FindStringSubmatch(line); g != nil && prefix != "" && g[1] != prefix {
			return nil, errSeveralHosts
		} else if g != nil {
			prefix = g[1]
		}
		if rest, found := strings.CutPrefix(line, prefix); found {
			line = strings.TrimSpace(rest)
		}
		queries.line(line)
		switch {
		case devices.begins(line):
			bus.leave()
		case bus.begins(line):
			devices.leave()
		case prompt().MatchString(line):
			bus.leave()
			devices.leave()
		default:
			devices.field(line)
			bus.field(line)
			readUptime(line, facts)
			if noDevices().MatchString(line) {
				facts.DeviceCount = fact.Known(0)
			}
		}
		if devices.err != nil {
			return nil, devices.err
		}
		if max(devices.entries, len(bus.functions), len(queries.queries)) > mostEntries {
			return nil, errors.New("it lists over " + strconv.Itoa(mostEntries) + " ports or PCI functions; give the output of one host")
		}
	}
	bus.fill(facts)
	devices.fill(facts)
	if err := queries.json(content); err != nil {
		return nil, err
	}
	queries.fill(facts)
	join(facts, bus.serials)
	if err := facts.CheckSize(); err != nil {
		return nil, err
	}
	if len(facts.Devices) > 0 { // the text shows a before and an after
		facts.DeviceCount = fact.Of[int]{}
	}

	// The other tools name devices too, and their lines are no kernel log.
	log, err := logs.Read("the text", bytes.NewReader(content))
	log.Records = slices.DeleteFunc(log.Records, func(r logs.Record) bool { return !r.Timed() && !kernelLine().MatchString(r.Text) })
	if err == nil && len(log.Records) > 0 {
		facts.Log = fact.Known(log)
	}
	if len(facts.Devices)+len(facts.Queries) == 0 && !facts.FunctionCount.Known() && !facts.DeviceCount.Known() && !facts.Log.Known() {
		return nil, ErrNothing
	}
	return facts, nil
}

func readUptime(line string, facts *host.Facts) {
	if g := matchIfHas(line, "load average", uptimeReport); g != nil {
		var up time.Duration
		for i, unit := range []time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Minute} {
			n, _ := strconv.Atoi(g[i+1]) // zero for a part that is left out
			up += time.Duration(n) * unit
		}
		facts.Uptime = fact.Known(up + time.Minute) // it is rounded down
	}
}

// matchIfHas spares most lines a pattern that would be tried at each of their characters.
func matchIfHas(line, word string, pattern func() *regexp.Regexp) []string {
	if !strings.Contains(line, word) {
		return nil
	}
	return pattern().FindStringSubmatch(line)
}

// number reads decimal, or hexadecimal after 0x.
func number[T ~uint8 | ~uint16 | ~uint32](s string) (T, error) {
	n, err := strconv.ParseUint(s, 0, 32)
	if err == nil && uint64(T(n)) != n {
		err = strconv.ErrRange
	}
	return T(n), err
}

// setter returns a function that stores what a parser made of a value. A value
// that does not parse never replaces one that did.
func setter[T any](field *fact.Of[T], value string) func(T, error) {
	return func(parsed T, err error) {
		if err == nil {
			*field = fact.Known(parsed)
		} else if !field.Known() {
			*field = fact.Missing[T](fact.Gap{Reason: fact.Failed, Detail: "the text has " + strconv.Quote(value)})
		}
	}
}
