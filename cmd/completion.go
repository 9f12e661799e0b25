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
		_, err := io.WriteString(inv.stdout, complete(wholeApp(), c.Args().Slice()))
		return err
	}
	script, err := completionScripts.ReadFile("shells/ibdoctor." + c.Args().First())
	if err != nil || c.NArg() > 1 {
		return usageErrorf(c, "name one shell: bash, zsh or fish")
	}
	_, err = inv.stdout.Write(script)
	return err
}

// A completer collects the candidates for the word at the cursor.
type completer struct {
	commandLine // before that word
	app         *cli.App
	root        string // of the host to be diagnosed; empty for a demo's
	typed       string // the word so far
	lead        string // its start, if that is as in "--format="

	candidates strings.Builder // a line for each, with its description after a tab
	files      bool            // the shell lists these itself, since it knows ~ and quoting
}

// complete returns what the scripts read for the last argument: a line with "files" or "words", and then the candidates.
func complete(app *cli.App, args []string) string {
	last := len(args) - 1
	c := &completer{commandLine: parseCommandLine(slices.Values(app.Commands), args[:last]), app: app, typed: args[last]}
	c.root = cmp.Or(c.value("from"), "/")
	if len(c.words) >= 2 && c.command() == "demo" {
		c.words, c.root = c.words[2:], ""
	}
	command := cmp.Or(app.Command(c.command()), &cli.Command{})
	switch flag, _, hasValue := strings.Cut(c.typed, "="); {
	case c.dangling != "":
		c.offerValues(command, c.dangling)
	case !strings.HasPrefix(flag, "-"):
		c.offerOperands(command)
	case hasValue:
		c.lead = flag + "="
		c.offerValues(command, flag)
	default:
		c.offerFlags(command)
	}
	if c.files {
		return "files\n" + c.candidates.String()
	}
	return "words\n" + c.candidates.String()
}

func (c *completer) offer(word, description string) {
	if strings.HasPrefix(c.lead+word, c.typed) {
		c.candidates.WriteString(strings.TrimSuffix(c.lead+word+"\t"+description, "\t") + "\n")
	}
}

func (c *completer) offerFlags(command *cli.Command) {
	for _, flag := range command.VisibleFlags() {
		c.offer("--"+flag.Names()[0], defineFlag(flag).Description)
	}
	for _, flag := range programFlags().Entries {
		if long, _, _ := strings.Cut(flag.Term, ","); long == "--help" || len(c.words) == 0 {
			c.offer(long, flag.Description)
		}
	}
}

func (c *completer) offerValues(command *cli.Command, typedFlag string) {
	name := strings.TrimLeft(typedFlag, "-")
	switch flag := findFlag(command.VisibleFlags(), name); {
	case flag == nil:
	case name == "format":
		for _, f := range formatsOf(command) {
			c.offer(f.name, f.help)
		}
	case name == "ignore":
		for _, id := range finding.IDs() {
			c.offer(string(id), "")
		}
	case name == "require":
		for _, check := range policy.Requirable() {
			c.offer(string(check), "")
		}
	default:
		_, placeholder, _ := strings.Cut(defineFlag(flag).Term, " ")
		placeholder, _, _ = strings.Cut(placeholder, ",")
		c.offerSyntax(placeholder)
	}
}

func (c *completer) offerOperands(command *cli.Command) {
	switch {
	case len(c.words) == 0, slices.Equal(c.words, []string{"help"}):
		for _, other := range c.app.Commands {
			c.offer(other.Name, other.Usage)
		}
	case c.words[0] == "demo":
		for _, demo := range fixtures.Hosts() {
			c.offer(demo.Name, demo.Story)
		}
	default:
		syntax := strings.TrimPrefix(command.UsageText, c.app.Name+" "+c.words[0])
		syntax, _, _ = strings.Cut(strings.ReplaceAll(syntax, "[FLAG...]", ""), " -") // what follows a flag is its value
		if len(c.words) == 1 || strings.Contains(syntax, "...") {
			c.offerSyntax(syntax)
		}
	}
}

// offerSyntax offers the candidates for a part of a usage line, such as "[DEVICE[:PORT]]" or "FILE|ID".
func (c *completer) offerSyntax(syntax string) {
	for _, token := range strings.FieldsFunc(syntax, func(r rune) bool { return strings.ContainsRune(" []|.-", r) }) {
		switch token {
		case "FILE", "DIR", "PATH", "IMAGE":
			c.files = true
		case "DEVICE":
			c.offerDevices("*")
		case ":PORT":
			c.offerDevices("*/ports/*")
		case "ID":
			for _, template := range finding.Templates() {
				c.offer(string(template.ID), template.Title)
			}
		case strings.ToLower(token): // a literal word
			c.offer(token, "")
		}
	}
}

// offerDevices only lists directories: reading an attribute can hang if the firmware is stuck.
func (c *completer) offerDevices(pattern string) {
	if c.root == "" {
		return
	}
	names, _ := fs.Glob(os.DirFS(path.Join(c.root, "sys/class/infiniband")), pattern) // only a bad pattern is an error
	for _, name := range names {
		if finding.Quote(name) == name { // the shell inserts a name without quoting it, and a copy of a host is not trusted
			c.offer(strings.Replace(name, "/ports/", ":", 1), "")
		}
	}
}
