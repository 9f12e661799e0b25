package logs

import (
	"strconv"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
)

// repeated matches syslogd's wording, with the host that no tag follows, and rsyslog's, with the message.
var repeated = lazy.Compile(`^(?:(\S+) )?last message repeated (\d{1,9}) times?$|^message repeated (\d{1,9}) times: \[ ?(.*)\]$`)

// repeat reads syslog's count of repeats. It reports whether there is no more to the record.
func (m *messages) repeat(r *Record) (done bool) {
	if !strings.Contains(r.Text, "message repeated ") {
		return false
	}
	g := repeated().FindStringSubmatch(r.Text)
	if g == nil {
		return false
	}
	r.Repeats, _ = strconv.Atoi(g[2] + g[3])
	if g[2] == "" {
		r.Text = r.strip(g[4])
		return false
	}
	if m.last.Text != "" && r.Line == m.last.Line+1 && (g[1] == m.last.Host || r.Host == m.last.Host) {
		m.last.Line, m.last.Date, m.last.Repeats = r.Line, strings.Clone(r.Date), r.Repeats
		m.found(m.last, m.lastTopic)
	}
	return true
}
