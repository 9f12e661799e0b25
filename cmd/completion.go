package cmd

import (
	"embed"
	"io"

	"github.com/urfave/cli/v2"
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
