package explain

import (
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/lazy"
	"github.com/ibdoctor/ibdoctor/internal/logs"
)

const pciAddress = `[0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]`

// A message is a record split into who said what, about which device.
type message struct {
	logs.Record
	driver string
	device string // a PCI address, if the message has one
	body   string
	// complaint is true of a program that speaks in this form only of errors.
	complaint bool
}

var (
	driverPrefix = lazy.Compile(`(?:^|[\s"'` + "`" + `\]])((?:<(mlx4_ib)>|(mlx[45]_(?:core|en|ib)|ib_(?:mthca|core|umad|uverbs|ipoib|qib)|` +
		`infiniband \w+|ib[psoP]*\d[\w.]*):? ?(` + pciAddress + `)?:) ?(.*))`)
	// bareCommand is how people quote mlx4's best-known line.
	bareCommand   = lazy.Compile(`command 0x\w+ (?:failed: fw status|timed out \(go bit).*`)
	programPrefix = lazy.Compile(`\b(ibwarn|iberror|ibpanic):|\b(NCCL) WARN|\b(UCX) ERROR|^(LNet)(?:Error)?:.*o2ib.*(?i:timed out|error|rejected)|: (ERR) [0-9A-F]{4}:|^(-E-) `)
	anyAddress    = lazy.Compile(pciAddress)
)

var programNames = map[string]string{
	"ibwarn": "infiniband-diags", "iberror": "infiniband-diags", "ibpanic": "infiniband-diags", "ERR": "OpenSM", "-E-": "flint",
}

// parse reports false for a record that only mentions a driver in passing.
func parse(r logs.Record) (message, bool) {
	m := message{Record: r}
	if g := driverPrefix().FindStringSubmatch(r.Text); g != nil {
		m.Text, m.driver, m.device, m.body = g[1], g[2]+g[3], g[4], g[5]
		if m.device == "" {
			m.device = anyAddress().FindString(m.body)
		}
		return m, true
	}
	if m.body = bareCommand().FindString(r.Text); m.body != "" {
		m.driver, m.device = "mlx4_core", anyAddress().FindString(r.Text)
		return m, true
	}
	if g := programPrefix().FindStringSubmatch(r.Text); g != nil {
		m.driver, m.body, m.complaint = strings.Join(g[1:], ""), r.Text, true
		if name, ok := programNames[m.driver]; ok {
			m.driver = name
		}
		return m, true
	}
	return m, false
}

// classify finds a message's entry. It returns nil for an ordinary message.
func classify(m message) (*entry, []string) {
	if !m.complaint {
		for i := range catalogue {
			if e := &catalogue[i]; strings.HasPrefix(m.driver, e.driver) {
				if groups := e.pattern().FindStringSubmatch(m.body); groups != nil {
					return e, groups
				}
			}
		}
	}
	if m.complaint || m.Error || errorWords().MatchString(m.body) {
		return &unknownError, unknownError.pattern().FindStringSubmatch(m.body)
	}
	return nil, nil
}
