package files

import (
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/input"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
)

var nameMapLimit = input.Limit{Bytes: 16 << 20, Remedy: "no node name map is that large, so check the file name"}

// ReadNames reads a node name map, as infiniband-diags and OpenSM do. The first name of a GUID counts.
func ReadNames(r io.Reader) (subnet.Names, error) {
	text, err := nameMapLimit.ReadAll(r)
	if err != nil {
		return nil, err
	}
	names := subnet.Names{}
	err = eachLine(text, func(line string) error {
		line = input.Clean(line)
		if line == "" || line[0] == '#' {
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
	return names, err
}
