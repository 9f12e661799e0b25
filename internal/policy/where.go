package policy

import (
	"slices"
	"strconv"
	"strings"

	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
)

// A Where is what follows the @ of a setting: a subject's name or alias, with or without :PORT.
// One file serves different hosts, so it need not match anything on this one.
type Where string

// Names reports whether w names the subject, or the device that it belongs to.
func (w Where) Names(subject finding.Subject) bool {
	whole := string(w)
	if whole == subject.Name || hasAlias(subject, whole, 0) {
		return true
	}
	at := strings.LastIndexAny(whole, ":/")
	port, err := strconv.ParseUint(whole[at+1:], 10, 8)
	return at > 0 && err == nil && hasAlias(subject, whole[:at], uint8(port))
}

func hasAlias(subject finding.Subject, name string, port uint8) bool {
	if address, err := hw.ParsePCIAddress(name); err == nil {
		name = string(address)
	} else if guid, err := ib.ParseGUID(name); err == nil {
		name = guid.String()
	}
	return slices.ContainsFunc(subject.Aliases, func(alias finding.Alias) bool {
		return strings.EqualFold(alias.Name, name) && (port == 0 || alias.Port == 0 || alias.Port == port)
	})
}
