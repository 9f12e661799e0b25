package paste

import (
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
)

// A queryReader reads what mstflint, mlxfwmanager, ethtool -i and devlink say of
// firmware. People cut their output down to a few lines, so a card starts at a
// heading or wherever a key comes a second time.
type queryReader struct {
	queries []*query
	current *query
	command host.FirmwareQuery // what the last command line said of the next card
}

type query struct {
	host.FirmwareQuery
	filled map[string]bool
	driver string
	headed bool // it starts with mlxfwmanager's or devlink's heading for a card
	asked  bool // the text shows that mstflint was asked, whatever it answered
	stored bool // devlink has come to the versions on the flash
}

var (
	flintCommand   = lazy.Compile(`(?:^|[\s/\\#$>])(?:mst)?flint(?:_ext|\.exe)? (-.*|q.*)`)
	deviceOption   = lazy.Compile(`(?:^| )--?d(?:evice)?[ =](\S+)`)
	imageOption    = lazy.Compile(`(?:^| )--?i(?:mage)?[ =]`)
	queryVerb      = lazy.Compile(`(?:^| )q(?:uery)?\b`)
	failedQuery    = lazy.Compile(`^-E- Cannot open Device: (\S+?)\.?(?: |$)`)
	ethtoolCommand = lazy.Compile(`\bethtool (?:-i|--driver) ([\w.-]+)$`)
	fileCommand    = lazy.Compile(`\b(?:ibdoctor\b.* fw-info|(?:mst|mlx)archive)\b`)

	// fileHeading is fw-info's, which fw-check repeats, or mstflint's for a part of an MFA2.
	fileHeading = lazy.Compile(`^(?:(?:reduced )?FS\d (?:image|dump of a flash chip)|[A-Z][A-Z\d]+ file)(?:$| of \d|[,:] )|^Component \d+$`)
	cardHeading = lazy.Compile(`^(?:Device #\d+:|(pci|auxiliary|netdevsim)/(\S+):)$`)
	// spacedField is a line of devlink, or of mlxfwmanager's table of versions, which have no colon.
	spacedField = lazy.Compile(`^(driver|fw\.psid|fw\.version|FW ?\(Running\)|FW) ([\w.]+)(?: [\w./]+)?(?: <.*)?$`)
	bracketed   = lazy.Compile(`^(\S+) \((\w+)\)`)
	mstName     = lazy.Compile(`(?:^|/)mt(\d{3,5})_pci\w+(?:\.\d)?$`)
)

func (r *queryReader) line(line string) {
	if r.commandLine(line) {
		return
	}
	if fileHeading().MatchString(line) {
		r.begin().Subject = host.QueriedFile
	} else if g := cardHeading().FindStringSubmatch(line); g != nil {
		q := r.begin()
		q.headed = g[1] == "" || g[1] == "pci"
		if g[1] == "pci" {
			q.name(g[2])
		}
	} else if g := failedQuery().FindStringSubmatch(line); g != nil {
		if r.current == nil || !r.current.asked || len(r.current.filled) > 0 {
			r.begin()
		}
		r.current.name(g[1])
		r.current.asked, r.current = true, nil
	} else if g := spacedField().FindStringSubmatch(line); g != nil {
		if r.current != nil || g[1] == "fw.psid" {
			r.field(g[1], g[2])
		}
	} else if strings.HasPrefix(line, "<") {
		r.xml(line)
	} else if key, value, found := strings.Cut(line, ":"); found {
		r.field(key, strings.TrimSpace(value))
	}
}

func (r *queryReader) commandLine(line string) bool {
	var command host.FirmwareQuery
	var asksCard bool
	if g := matchIfHas(line, "flint", flintCommand); g != nil {
		command = flintSubject(g[1])
		asksCard = command.Device != "" && queryVerb().MatchString(g[1])
	} else if g := matchIfHas(line, "ethtool", ethtoolCommand); g != nil {
		command.Device = g[1]
	} else if !prompt().MatchString(line) {
		return false
	} else if fileCommand().MatchString(line) {
		command.Subject = host.QueriedFile
	}
	if r.current, r.command = nil, command; asksCard {
		r.begin().asked = true // so that a card which gave no answer is not forgotten
	}
	return true
}

// flintSubject says nothing of a line with both a card and a file, which may be two commands.
func flintSubject(arguments string) (command host.FirmwareQuery) {
	device, hasImage := deviceOption().FindStringSubmatch(arguments), imageOption().MatchString(arguments)
	switch {
	case device != nil && !hasImage:
		command.Subject = host.QueriedCard
		if !strings.ContainsAny(device[1], "$<{`") && !flintCommand().MatchString(arguments) { // as in a loop
			command.Device = strings.Trim(device[1], `"'`)
		}
	case device == nil && hasImage:
		command.Subject = host.QueriedFile
	}
	return command
}

func (r *queryReader) begin() *query {
	if r.current == nil || len(r.current.filled) > 0 || r.current.Device != "" {
		r.current = &query{filled: map[string]bool{}}
		r.queries = append(r.queries, r.current)
	}
	r.current.Subject = r.command.Subject
	r.current.name(r.command.Device)
	r.command.Device = ""
	return r.current
}

func (q *query) name(device string) {
	q.Device = device
	if address, err := hw.ParsePCIAddress(device); err == nil {
		q.Address = address
	} else if g := mstName().FindStringSubmatch(device); g != nil {
		q.DeviceID, _ = number[uint16](g[1]) // the chip stays unknown
	}
}

func (r *queryReader) field(key, value string) {
	key = strings.ToLower(strings.ReplaceAll(key, " ", ""))
	q, read := r.current, queryFields[key]
	switch {
	case q != nil && (key == "running" || key == "stored"):
		q.stored = key == "stored"
	case q != nil && key == "fw.version" && q.stored:
		q.Stored = value
	case q != nil && key == "fw.version":
		q.Running = value
	case q != nil && q.isFileBy(key):
		q.Subject = host.QueriedFile
	case read != nil:
		if q == nil || q.endsAt(key, value) {
			q = r.begin()
		}
		read(q, value)
		q.filled[key] = true
	}
}

// isFileBy knows what fw-info and mstarchive put after a PSID, even if their headings were cut.
func (q *query) isFileBy(key string) bool {
	return (key == "chip" || key == "numofimages") && q.Subject == "" && len(q.filled) == 1 && q.filled["psid"]
}

// endsAt reports whether a field is another card's. No PSID may replace another.
func (q *query) endsAt(key, value string) bool {
	opens := key == "imagetype" || key == "driver"
	hasPSID := key == "psid" || key == "fw.psid" || key == "firmware-version" && bracketed().MatchString(value)
	return q.filled[key] || opens && len(q.filled) > 0 || hasPSID && q.PSID != ""
}

// ours passes over other makers' cards, and over other tools that print such keys.
func (q *query) ours() bool {
	if q.driver != "" {
		return (strings.HasPrefix(q.driver, "mlx") || strings.Contains(q.driver, "ipoib")) && (q.PSID != "" || q.Running != "" || q.Address != "")
	}
	return q.PSID != "" || q.asked || q.filled["pcidevicename"] || q.filled["imagetype"]
}

// follows reports whether the last card of a text is the next in a tool's output, cut off before all that [query.ours] looks for.
func (q *query) follows(previous *query) bool {
	driver, _, _ := strings.Cut(q.driver, "[") // as in mlx5_core[ib_ipoib]
	if driver == "" {
		return q.headed && previous.headed
	}
	return previous.driver != "" && slices.Contains([]string{"mlx5_core", "mlx4_en", "ib_ipoib"}, driver)
}

func (r *queryReader) fill(facts *host.Facts) {
	for i, q := range r.queries {
		cutOff := i == len(r.queries)-1 && len(facts.Queries) > 0 && q.follows(r.queries[i-1])
		if q.ours() || cutOff {
			facts.Queries = append(facts.Queries, q.FirmwareQuery)
		}
	}
}
