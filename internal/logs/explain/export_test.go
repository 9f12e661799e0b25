package explain

// AllExamples returns the example of every entry, also of those that give no finding by themselves.
func AllExamples() []string {
	var examples []string
	for l, e := range entries {
		examples = append(examples, l.exampleOf(e))
	}
	return examples
}
