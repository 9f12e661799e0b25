package fleet

import (
	"fmt"
	"strings"
)

// Limits that no real fleet comes near, and that keep any input from filling memory.
const (
	mostHosts   = 250_000
	longestName = 255

	largestReport = 8 << 20
	mostCards     = 256     // that carry one host's traffic or have a flash
	mostLevels    = 100     // of nesting, each of which takes the decoder's stack
	mostValues    = 100_000 // in one report; each may take far more memory than text

	mostUnfinished = 128 << 20 // of all the reports whose ends are still to come
	mostKept       = 256 << 20 // of findings and hardware, each distinct one counted once
)

var (
	errTooManyHosts = fmt.Errorf("there are over %d hosts or reports; read them in several runs", mostHosts)
	errUnfinished   = fmt.Errorf("over %d MiB of reports are begun and not ended; save each host's to a file of its own", mostUnfinished>>20)
	errTooVaried    = fmt.Errorf("the reports hold over %d MiB that no two share; read them in several runs", mostKept>>20)
)

// clip makes a quotation of text that may be of any length.
func clip(text string) string {
	const longest = 200
	clipped := strings.Join(strings.Fields(text[:min(len(text), longest)]), " ")
	if len(text) > longest {
		clipped += "..."
	}
	return strings.ToValidUTF8(strings.Clone(clipped), "?")
}
