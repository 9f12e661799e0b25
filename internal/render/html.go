package render

import (
	"errors"
	"io"

	"github.com/ibdoctor/ibdoctor/internal/report"
)

// FabricHTML writes one self-contained page with the findings and a map.
func FabricHTML(io.Writer, *report.Fabric) error { return errors.ErrUnsupported }
