package subnet

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/input"
)

const largestNameMap = 16 << 20

// Names are a site's own names for its nodes. Unmanaged switches all have one description.
type Names map[ib.GUID]string

// ReadNames reads a node name map, as infiniband-diags and OpenSM do. The first name of a GUID counts.
func ReadNames(r io.Reader) (Names, error) {
	decoded, err := input.Decode(r)
	if err != nil {
		return nil, err
	}
	names, limited := Names{}, &io.LimitedReader{R: decoded, N: largestNameMap}
	err = eachLine(input.Lines(limited), func(line string) error {
		if line = input.Clean(line); line == "" || line[0] == '#' {
			return nil
		}
		end := strings.IndexAny(line+" ", ` "#`)
		guid, err := strconv.ParseUint(line[:end], 0, 64)
		if err != nil {
			return errors.New(`it does not start with a GUID; write lines such as 0x0002c90300f9bfa0 "leaf 1"`)
		}
		name := strings.TrimSpace(line[end:])
		if quoted, ok := strings.CutPrefix(name, `"`); ok {
			name, _, _ = strings.Cut(quoted, `"`)
		} else {
			name, _, _ = strings.Cut(name, "#")
		}
		if names[ib.GUID(guid)] == "" {
			names[ib.GUID(guid)] = strings.TrimSpace(name)
		}
		return nil
	})
	if limited.N == 0 {
		return nil, fmt.Errorf("it is larger than %d MiB, which no node name map is", largestNameMap>>20)
	}
	return names, err
}

// Rename gives the nodes their names. Those that have none here keep what they have.
func (m *Map) Rename(names Names) {
	for i := range m.Nodes {
		if name := names[m.Nodes[i].GUID]; name != "" {
			m.Nodes[i].Alias = name
		}
	}
	if m.Recorded != nil {
		m.Recorded.Rename(names)
	}
}
