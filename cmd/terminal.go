package cmd

import (
	"io"
	"os"

	"golang.org/x/term"

	"github.com/ibdoctor/ibdoctor/internal/render/text"
)

// minWidth keeps tables legible on a very narrow terminal, which then wraps the lines itself.
const minWidth = 40

// viewOf returns the width and the colour for a stream. A pipe or a file has neither, so that grep finds whole messages.
func (inv *invocation) viewOf(w io.Writer) text.View {
	if !isTerminal(w) {
		return text.View{Width: inv.pipeWidth}
	}
	columns, _, err := term.GetSize(int(w.(*os.File).Fd()))
	if err != nil || columns == 0 { // a serial console reports no size
		columns = text.StandardWidth
	}
	return text.View{Width: max(columns, minWidth), Colour: os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func (inv *invocation) printError(err error) {
	_ = text.Error(inv.stderr, "ibdoctor: "+err.Error(), inv.viewOf(inv.stderr)) // there is nowhere left to report a failure
}
