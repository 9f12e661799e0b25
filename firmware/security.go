package firmware

import "strings"

// Security is what firmware claims about its signature and its build.
type Security struct {
	Signed         bool
	Secure         bool // a card that runs it accepts only secure firmware afterwards
	Debug          bool
	DevelopmentKey bool
	Encrypted      bool
	Version        uint32 // a card refuses one below the version in its fuses
}

// Attributes returns the words that mstflint prints, and adds "encrypted". Ordinary firmware has none.
func (s Security) Attributes() (words []string) {
	for _, attribute := range []struct {
		set  bool
		word string
	}{
		{s.Secure, "secure-fw"}, {s.Signed && !s.Secure, "signed-fw"},
		{s.Debug, "debug"}, {s.DevelopmentKey, "dev"}, {s.Encrypted, "encrypted"},
	} {
		if attribute.set {
			words = append(words, attribute.word)
		}
	}
	return words
}

// ParseSecurity reads the "Security Attributes" that mstflint prints. They
// show neither Encrypted nor Version.
func ParseSecurity(attributes string) (s Security) {
	for word := range strings.SplitSeq(attributes, ",") {
		switch strings.TrimSpace(word) {
		case "secure-fw":
			s.Secure, s.Signed = true, true
		case "signed-fw":
			s.Signed = true
		case "debug":
			s.Debug = true
		case "dev":
			s.DevelopmentKey = true
		}
	}
	return s
}
