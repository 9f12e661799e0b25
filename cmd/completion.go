package cmd

import (
	"cmp"
	"embed"
	"io"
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

// The scripts list no commands or flags. At each Tab they run completion --candidates.
//
//go:embed shells
var completionScripts embed.FS

func (inv *invocation) completionCommand() *cli.Command {
	return &cli.Command{
		Name:      "completion",
		Category:  setUpCategory,
		Usage:     "print a shell's script for Tab completion",
		UsageText: "ibdoctor completion bash|zsh|fish",
		Description: `Completes commands, flags, formats, devices, demos, findings and files. The
packages install these scripts. Without a package, put a line like these in the
shell's start-up file; in zsh, after compinit.

  source <(ibdoctor completion bash)
  source <(ibdoctor completion zsh)
  ibdoctor completion fish | source`,
		Flags:  []cli.Flag{&cli.BoolFlag{Name: "candidates", Hidden: true}},
		Action: inv.completion,
	}
}

func (inv *invocation) completion(c *cli.Context) error {
	if c.Bool("candidates") && c.Args().Present() {
		_, err := io.WriteString(inv.stdout, complete(c.App, c.Args().Slice()).String())
		return err
	}
	script, err := completionScripts.ReadFile("shells/ibdoctor." + c.Args().First())
	if err != nil || c.NArg() > 1 {
		return usageErrorf(c, "name one shell: bash, zsh or fish")
	}
	_, err = inv.stdout.Write(script)
	return err
}

// candidates are the possible completions at the cursor.
type candidates struct {
	words []text.Definition
	files bool // which the shell lists, since it knows ~ and quoting
}

func (o *candidates) add(word, description string) {
	o.words = append(o.words, text.Definition{Term: word, Description: description})
}

// String is what the scripts read: "files" or "words", then a line for each word, with its description after a tab.
func (o candidates) String() string {
	lines := []string{"words"}
	if o.files {
		lines[0] = "files"
	}
	for _, word := range o.words {
		lines = append(lines, strings.TrimSuffix(word.Term+"\t"+word.Description, "\t"))
	}
	return strings.Join(lines, "\n") + "\n"
}

// complete returns the completions of the last argument.
func complete(app *cli.App, args []string) candidates {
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

	var o candidates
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

// A partialLine is the command line before the word at the cursor.
type partialLine struct {
	commandLine
	app  *cli.App
	root string // of the host to be diagnosed; empty for a demo's
}

// definition is empty if the line names a command that does not exist.
func (l partialLine) definition() *cli.Command {
	return cmp.Or(l.app.Command(l.command()), &cli.Command{})
}

func (l partialLine) flagNames() (o candidates) {
	for _, flag := range l.definition().VisibleFlags() {
		o.add("--"+flag.Names()[0], defineFlag(flag).Description)
	}
	for _, flag := range programFlags().Entries {
		if long, _, _ := strings.Cut(flag.Term, ","); long == "--help" || len(l.words) == 0 {
			o.add(long, flag.Description)
		}
	}
	return o
}

func (l partialLine) values(flagName string) (o candidates) {
	flag := findFlag(l.definition().VisibleFlags(), flagName)
	switch {
	case flag == nil:
	case flagName == "format":
		for _, f := range formatsOf(l.definition()) {
			o.add(f.name, f.help)
		}
	case flagName == "ignore":
		return candidatesOf(finding.IDs())
	case flagName == "require":
		return candidatesOf(policy.Requirable())
	default:
		_, placeholder, _ := strings.Cut(defineFlag(flag).Term, " ")
		placeholder, _, _ = strings.Cut(placeholder, ",")
		return l.forPlaceholder(placeholder)
	}
	return o
}

func candidatesOf[Word ~string](words []Word) (o candidates) {
	for _, word := range words {
		o.add(string(word), "")
	}
	return o
}

func (l partialLine) operands() (o candidates) {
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
			return l.forPlaceholder(syntax)
		}
	}
	return o
}

// forPlaceholder returns the candidates for a part of a usage line, such as "[DEVICE[:PORT]]" or "FILE|ID".
func (l partialLine) forPlaceholder(syntax string) (o candidates) {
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
		case strings.ToLower(token): // a literal word
			o.add(token, "")
		}
	}
	return o
}

// inDeviceClass only lists directories: reading an attribute can hang if the firmware is stuck.
func (l partialLine) inDeviceClass(pattern string) []string {
	if l.root == "" {
		return nil
	}
	names, _ := fs.Glob(os.DirFS(path.Join(l.root, "sys/class/infiniband")), pattern) // only a bad pattern is an error
	// The shell inserts a name without quoting it, and a copy of a host is not trusted.
	return slices.DeleteFunc(names, func(name string) bool { return strings.ContainsFunc(name, needsQuoting) })
}

func needsQuoting(r rune) bool {
	return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./", r)
}
