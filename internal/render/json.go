package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"unicode"
	"unicode/utf16"

	"github.com/ibdoctor/ibdoctor/internal/report"
)

// JSON writes a report as one object on one line.
func JSON(w io.Writer, r report.Report) error {
	encoded, err := json.Marshal(r)
	if err != nil {
		return err
	}
	// JSON allows some control characters that a terminal would obey.
	var out bytes.Buffer
	out.Grow(len(encoded) + 1)
	for _, c := range string(encoded) {
		if unicode.IsGraphic(c) {
			out.WriteRune(c)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, c) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	out.WriteByte('\n')
	_, err = out.WriteTo(w)
	return err
}
