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
	driver    string
	device    string // a PCI address, if the message has one
	body      string
	complaint bool
}

var (
	driverPrefix = lazy.Compile(`(?:^|[\s"'` + "`" + `\]])((?:<(mlx4_ib)>|(mlx[45]_(?:core|en|ib)|ib_(?:mthca|core|umad|uverbs|ipoib|qib)|` +
		`infiniband \w+|ib[psoP]*\d[\w.]*):? ?(` + pciAddress + `)?:) ?(.*))`)
	// bareCommand is how people quote mlx4's best-known line.
	bareCommand = lazy.Compile(`command 0x\w+ (?:failed: fw status|timed out \(go bit).*`)
	anyAddress  = lazy.Compile(pciAddress)
)

// complaints are forms in which the layers around the drivers report only errors.
var complaints = []struct {
	speaker string
	form    lazy.Regexp
}{
	{"infiniband-diags", lazy.Compile(`\b(ibwarn|iberror|ibpanic):`)},
	{"libibverbs", lazy.Compile(`\blibibverbs: Warning|\bibv_\w+(\(.*\))? failed`)},
	{"mlx5_core", lazy.Compile(`\bmlx5_cmd_(check|out_err):`)},
	{"kernel modules", lazy.Compile(`(Unknown|version of) symbol (ib|mlx[45])_|could not insert '(ib|mlx[45])_`)},
	{"NCCL", lazy.Compile(`\bNCCL WARN`)},
	{"UCX", lazy.Compile(`\bUCX ERROR|\bib_mlx5_log\.c:`)},
	{"Lustre", lazy.Compile(`^LNet(Error)?:.*o2ib.*(?i:timed out|error|rejected)`)},
	{"OpenSM", lazy.Compile(`: ERR [0-9A-F]{4}:`)},
	{"flint", lazy.Compile(`^-E- `)},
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
	for _, c := range complaints {
		if c.form().MatchString(r.Text) {
			m.driver, m.body, m.complaint = c.speaker, r.Text, true
			return m, true
		}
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
