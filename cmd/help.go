package cmd

import (
	"cmp"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/render/text"
)

// newTopic uses the last paragraph of a description as its examples.
func newTopic(name, summary, usage, description string) text.Topic {
	paragraphs := strings.Split(description, "\n\n")
	last := len(paragraphs) - 1
	return text.Topic{Name: name, Summary: summary, Usage: usage, Paragraphs: paragraphs[:last], Examples: paragraphs[last]}
}

func programTopic(app *cli.App) text.Topic {
	topic := newTopic(app.Name, app.Usage, app.UsageText, app.Description)
	for _, command := range app.Commands {
		topic.Define(cmp.Or(command.Category, "Commands"), text.Definition{Term: command.Name, Description: command.Usage})
	}
	topic.Lists = append(topic.Lists, programFlags())
	return topic
}

func programFlags() text.List {
	return text.List{Title: "Flags", Entries: []text.Definition{
		{Term: "--help, -h", Description: "describe a command and its flags"},
		{Term: "--version, -V", Description: "print the version and the commit"},
	}}
}

func commandTopic(command *cli.Command) text.Topic {
	topic := newTopic(command.Name, command.Usage, command.UsageText, command.Description)
	for _, flag := range command.VisibleFlags() {
		topic.Define("Flags", defineFlag(flag))
	}
	for _, f := range formatsOf(command) {
		topic.Define("Formats", text.Definition{Term: f.name, Description: f.help})
	}
	return topic
}

// defineFlag gives a term such as "--output FILE, -o FILE".
func defineFlag(flag cli.Flag) text.Definition {
	term, meaning, _ := strings.Cut(flag.String(), "\t")
	return text.Definition{Term: term, Description: meaning}
}
