package logs

// For the external tests, which use the keywords of the catalogue.
const (
	MaxKept = keptFirst + 2*keptLast
	MinWrap = minWrap
)
