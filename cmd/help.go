package cmd

import (
	"cmp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/render/text"
)

// showHelp is about the command of this name or, if there is none, the program.
// urfave/cli's own help wraps a flag's description out of its column.
func (inv *invocation) showHelp(app *cli.App, name string) error {
	if command := app.Command(name); command != nil {
		return text.Help(inv.stdout, commandTopic(command), inv.viewOf(inv.stdout))
	}
	return text.Help(inv.stdout, programTopic(app), inv.viewOf(inv.stdout))
}

// newTopic takes the last paragraph of a description for its examples.
func newTopic(name, summary, usage, description string) text.Topic {
	paragraphs := strings.Split(description, "\n\n")
	last := len(paragraphs) - 1
	return text.Topic{Name: name, Summary: summary, Usage: usage, Paragraphs: paragraphs[:last], Examples: paragraphs[last]}
}

func programTopic(app *cli.App) text.Topic {
	topic := newTopic(app.Name, app.Usage, app.UsageText, app.Description)
	for _, command := range app.Commands {
		title := cmp.Or(command.Category, "Commands")
		at := slices.IndexFunc(topic.Lists, func(list text.Glossary) bool { return list.Title == title })
		if at < 0 {
			at, topic.Lists = len(topic.Lists), append(topic.Lists, text.Glossary{Title: title})
		}
		topic.Lists[at].Entries = append(topic.Lists[at].Entries, text.Definition{Term: command.Name, Meaning: command.Usage})
	}
	topic.Lists = append(topic.Lists, programFlags())
	return topic
}

func programFlags() text.Glossary {
	return text.Glossary{Title: "Flags", Entries: []text.Definition{
		{Term: "--help, -h", Meaning: "describe a command and its flags"},
		{Term: "--version, -V", Meaning: "print the version and the commit"},
	}}
}

func commandTopic(command *cli.Command) text.Topic {
	topic := newTopic(command.Name, command.Usage, command.UsageText, command.Description)
	flags := text.Glossary{Title: "Flags"}
	for _, flag := range command.VisibleFlags() {
		flags.Entries = append(flags.Entries, defineFlag(flag))
	}
	if len(flags.Entries) > 0 {
		topic.Lists = []text.Glossary{flags}
	}
	return topic
}

// defineFlag gives a term such as "--output FILE, -o FILE".
func defineFlag(flag cli.Flag) text.Definition {
	term, meaning, _ := strings.Cut(flag.String(), "\t")
	return text.Definition{Term: term, Meaning: meaning}
}
