package recognise

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/host/paste"
	"github.com/ibdoctor/ibdoctor/internal/input"
	"github.com/ibdoctor/ibdoctor/internal/logs"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/subnet/files"
)

// toolOutput is what the readers of tools' output found at the start of a text.
type toolOutput struct {
	Hosts  []*host.Facts
	Subnet *subnet.Map // may be nil

	size     int // of that start, in bytes
	claims   input.Claims
	refusals []error // of the readers that found their tool's output, and could not use it

	endsInTables bool // that start ends amid forwarding tables
	endsInDB     bool // or amid ibdiagnet's db_csv
}

// minHead is how much of a text is searched for tools' output. The search goes on for as long as that output does.
const minHead = 1 << 20

// These words show a tool's output. Its faults, such as a slow link, may have no word of failure.
var (
	// portMarks count even after a time stamp, as when a script sends ibstat's output to syslog.
	portMarks = []string{"Physical state:", "phys state:", "active_width:", "LnkSta:", "Operational Info", "LinkWidthActive:", ")==>"}
	// otherMarks also occur in ordinary log messages.
	otherMarks = []string{
		"physical_state", "link/infiniband", "n_gids_found=", "fe80:0000:0000:0000:", "PSID:", "fw.psid", "LINK_TYPE_P1", "SymbolErrorCounter",
		"sminfo: sm lid", "link_down_events_phy:", "' - '", "switchguid=", "caguid=", "Unicast lids", "START_NODES",
	}
)

func isToolOutput(r logs.Record) bool {
	has := func(mark string) bool { return strings.Contains(r.Text, mark) }
	return slices.ContainsFunc(portMarks, has) || !r.Timed() && slices.ContainsFunc(otherMarks, has)
}

// readHead copies the start of a text to head. The error is [io.EOF] if that is all of it.
func readHead(text io.Reader, head *bytes.Buffer) (found toolOutput, err error) {
	for size := minHead; ; size *= 2 {
		_, err = io.CopyN(head, text, int64(size-head.Len()))
		lines := head.Bytes()
		if err == nil {
			lines = completeLines(lines)
		}
		count := input.CountLines(lines)
		if found.size > 0 && count > paste.Limit.Items {
			return found.cutShort(), err
		}
		found = readTools(lines)
		switch {
		case err != nil, !found.mayGoOn(count):
			return found, err
		case size >= paste.Limit.Bytes:
			return found.cutShort(), nil
		}
	}
}

func completeLines(text []byte) []byte {
	text = text[:bytes.LastIndexAny(text, "\r\n")+1]
	return bytes.TrimRight(text, "\r") // a CR may be half of a CRLF
}

func readTools(text []byte) toolOutput {
	found := toolOutput{size: len(text)}
	m, err := files.RecogniseDB(text, &found.claims)
	found.Subnet, found.endsInDB = m, err != nil && found.claims.Has(input.CountLines(text))
	if err != nil {
		found.refusals = append(found.refusals, err)
	}
	text = found.claims.Rest(text) // its rows have keys, which no other reader may quote
	var hostClaims, subnetClaims input.Claims
	if hosts, err := paste.Hosts(text, &hostClaims); err != nil {
		found.refusals = append(found.refusals, err)
	} else {
		found.Hosts = hosts
		found.claims.Merge(hostClaims)
	}
	if m, err := files.Recognise(text, &subnetClaims); err != nil {
		found.refusals = append(found.refusals, err)
	} else {
		found.Subnet = cmp.Or(found.Subnet, m)
		found.claims.Merge(subnetClaims)
	}
	if err := files.ClaimTables(text, &found.claims); err != nil {
		found.refusals = append(found.refusals, err)
		found.endsInTables = found.claims.Has(input.CountLines(text))
	}
	return found
}

// mayGoOn reports whether some tool's output may continue after so many lines.
func (o *toolOutput) mayGoOn(lines int) bool {
	const longestGap = 100 // lines
	return len(o.refusals) > 0 || o.claims.Last() > 0 && lines-o.claims.Last() < longestGap
}

func (o *toolOutput) cutShort() toolOutput {
	if len(o.refusals) == 0 {
		o.refusals = append(o.refusals, fmt.Errorf("only its first %d lines were judged; split the text", o.claims.Last()))
	}
	return *o
}
