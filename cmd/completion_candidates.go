package cmd

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/fixtures"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/render/text"
)

// An offer is what may stand at the cursor.
type offer struct {
	words []text.Definition
	files bool // which the shell lists, since it knows ~ and quoting
}

func (o *offer) add(word, meaning string) {
	o.words = append(o.words, text.Definition{Term: word, Meaning: meaning})
}

// String is what the scripts read: "files" or "words", then a line for each word, with its meaning after a tab.
func (o offer) String() string {
	lines := []string{"words"}
	if o.files {
		lines[0] = "files"
	}
	for _, word := range o.words {
		lines = append(lines, strings.TrimSuffix(word.Term+"\t"+word.Meaning, "\t"))
	}
	return strings.Join(lines, "\n") + "\n"
}

// complete offers what the last of the arguments may become.
func complete(app *cli.App, args []string) offer {
	typed := args[len(args)-1]
	line := partialLine{commandLine: parseCommandLine(app.Commands, args[:len(args)-1]), app: app}
	line.root = cmp.Or(line.value("from"), "/")
	if len(line.words) >= 2 && line.command() == "demo" {
		line.words, line.root = line.words[2:], ""
	}
	pendingFlag, lead := line.dangling, ""
	if flag, _, joined := strings.Cut(typed, "="); joined && pendingFlag == "" && strings.HasPrefix(flag, "-") {
		pendingFlag, lead = flag, flag+"="
	}

	var o offer
	switch {
	case pendingFlag != "":
		o = line.values(strings.TrimLeft(pendingFlag, "-"))
	case strings.HasPrefix(typed, "-"):
		o = line.flagNames()
	default:
		o = line.operands()
	}
	for i := range o.words {
		o.words[i].Term = lead + o.words[i].Term
	}
	o.words = slices.DeleteFunc(o.words, func(word text.Definition) bool { return !strings.HasPrefix(word.Term, typed) })
	return o
}

// A partialLine is what stands before the word at the cursor.
type partialLine struct {
	commandLine
	app  *cli.App
	root string // of the host in question; empty for a demo's
}

// definition is empty if the line names a command that does not exist.
func (l partialLine) definition() *cli.Command {
	return cmp.Or(l.app.Command(l.command()), &cli.Command{})
}

func (l partialLine) flagNames() (o offer) {
	for _, flag := range l.definition().VisibleFlags() {
		o.add("--"+flag.Names()[0], defineFlag(flag).Meaning)
	}
	for _, flag := range programFlags().Entries {
		if long, _, _ := strings.Cut(flag.Term, ","); long == "--help" || len(l.words) == 0 {
			o.add(long, flag.Meaning)
		}
	}
	return o
}

func (l partialLine) values(flagName string) (o offer) {
	flag := findFlag(l.definition().VisibleFlags(), flagName)
	switch {
	case flag == nil:
	case flagName == "format":
		for _, f := range formatsOf(l.definition()) {
			o.add(f.name, f.help)
		}
	case flagName == "ignore":
		return offerOf(finding.IDs())
	case flagName == "require":
		return offerOf(policy.Requirable())
	default:
		_, placeholder, _ := strings.Cut(defineFlag(flag).Term, " ")
		placeholder, _, _ = strings.Cut(placeholder, ",")
		return l.standingFor(placeholder)
	}
	return o
}

func offerOf[Word ~string](words []Word) (o offer) {
	for _, word := range words {
		o.add(string(word), "")
	}
	return o
}

func (l partialLine) operands() (o offer) {
	switch {
	case len(l.words) == 0, slices.Equal(l.words, []string{"help"}):
		for _, command := range l.app.Commands {
			o.add(command.Name, command.Usage)
		}
	case l.words[0] == "demo":
		for _, demo := range fixtures.Hosts() {
			o.add(demo.Name, demo.Story)
		}
	default:
		syntax := strings.TrimPrefix(l.definition().UsageText, l.app.Name+" "+l.words[0])
		syntax, _, _ = strings.Cut(strings.ReplaceAll(syntax, "[FLAG...]", ""), " -") // what follows a flag is its value
		if len(l.words) == 1 || strings.Contains(syntax, "...") {
			return l.standingFor(syntax)
		}
	}
	return o
}

// standingFor offers what a piece of the help's syntax means, as in "[DEVICE[:PORT]]" or "FILE|ID".
func (l partialLine) standingFor(syntax string) (o offer) {
	for _, token := range strings.FieldsFunc(syntax, func(r rune) bool { return strings.ContainsRune(" []|.-", r) }) {
		switch token {
		case "FILE", "DIR", "PATH", "IMAGE":
			o.files = true
		case "DEVICE":
			for _, device := range l.inDeviceClass("*") {
				o.add(device, "")
			}
		case ":PORT":
			for _, port := range l.inDeviceClass("*/ports/*") {
				o.add(strings.Replace(port, "/ports/", ":", 1), "")
			}
		case "ID":
			for _, template := range finding.Templates() {
				o.add(string(template.ID), template.Title)
			}
		case strings.ToLower(token): // stands for itself
			o.add(token, "")
		}
	}
	return o
}

// inDeviceClass only lists directories: reading an attribute can hang on sick firmware.
func (l partialLine) inDeviceClass(pattern string) []string {
	if l.root == "" {
		return nil
	}
	names, _ := fs.Glob(os.DirFS(path.Join(l.root, "sys/class/infiniband")), pattern) // only a bad pattern is an error
	// A shell would put a name on the line as it is, and a copy may come from anyone.
	return slices.DeleteFunc(names, func(name string) bool { return strings.ContainsFunc(name, needsQuoting) })
}

func needsQuoting(r rune) bool {
	return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./", r)
}
