package dropin

import (
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/ibdoctor/ibdoctor/umad/mad"
)

const (
	defaultConfig = "/etc/infiniband-diags/ibdiag.conf"
	maxConfigSize = 1 << 20
)

// otherToolsKeys are valid in ibdiag.conf, and mean nothing to sminfo.
var otherToolsKeys = []string{"MLX_EPI", "sa_key", "nd_format"}

// configure applies an ibdiag.conf. It skips the same lines as the rest of
// infiniband-diags, so that all the tools of a host send from the same port.
func (r *sminfo) configure(s *session, name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxConfigSize))
	if err != nil {
		return err
	}
	number, hinted := 0, false
	for line := range strings.Lines(string(content)) {
		number++
		if !r.applySetting(line) && !isComment(line) && !hinted {
			hinted = true
			s.hint("line %d of %s is not understood; write settings as in CA=mlx5_0 or Port=1, one to a line, with no indent or quotes", number, name)
		}
	}
	return nil
}

// ConfiguredMKey returns the M_Key that infiniband-diags would send, which is zero if they have none.
func ConfiguredMKey() mad.MKey {
	var r sminfo
	_ = r.configure(&session{}, defaultConfig) // those tools skip a file that they cannot read
	return r.MKey
}

// isComment is false for a comment with a CR in it: if lines end in CR alone, the comment hides the settings after it.
func isComment(line string) bool {
	line = strings.Trim(line, cSpace+"\ufeff")
	return line == "" || line[0] == '#' && !strings.Contains(line, "\r")
}

// applySetting reports whether the line is a valid setting. A key counts by its start, so "Port = 2" is one.
func (r *sminfo) applySetting(line string) bool {
	key, value, _ := strings.Cut(line, "=")
	value = strings.Trim(value, cSpace)
	is := func(name string) bool { return strings.HasPrefix(key, name) }
	switch {
	case value == "":
		return false
	case is("CA"):
		r.Device = &value
		return true
	case is("Port"):
		r.Port = int32(strtoul(value))
	case is("timeout"):
		r.Timeout = time.Duration(max(int32(strtoul(value)), 0)) * time.Millisecond
	case is("m_key"):
		r.MKey = mad.MKey(strtoul(value))
	default:
		return slices.ContainsFunc(otherToolsKeys, is)
	}
	return scanNumber(value, 0).rest != value // a value with no number has set zero
}
