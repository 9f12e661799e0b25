package explain

import "github.com/ibdoctor/ibdoctor/internal/logs/catalog/layers"

// AllExamples returns the example of every entry, also of those that give no finding by themselves.
func AllExamples() []string {
	var examples []string
	for l, e := range layers.Entries {
		examples = append(examples, exampleOf(l, e))
	}
	return examples
}
