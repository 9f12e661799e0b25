// Package files reads the files that describe a subnet: saved sweeps, ibdiagnet's db_csv, the output of
// ibnetdiscover, iblinkinfo and ibqueryerrors, .lst files, forwarding tables, and node name maps.
package files

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/input"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
)

// A format is one kind of topology file. Other output, such as shell prompts, may surround it in the text.
type format struct {
	signature
	// Parse claims or skips each of its lines. It sets Provides if the file has more than nodes and cables,
	// and Excerpt if the file lacks lines.
	Parse func(*source) (*subnet.Map, error)
	// WholeOnly makes [Read] refuse an excerpt.
	WholeOnly bool
}

// textFormats are the topology files of other tools. The signature of each must not match the others' files.
var textFormats []format

func addFormat(f format) { textFormats = append(textFormats, f) }

const tooLarge = "no subnet is that large, so check the file name"

// A subnet has fewer than 49,152 LIDs.
var (
	fileLimit  = input.Limit{Bytes: 256 << 20, Remedy: tooLarge}
	nodeLimit  = input.Limit{Items: 1 << 16, Remedy: tooLarge}
	cableLimit = input.Limit{Items: 1 << 18, Remedy: tooLarge}
)

func checkSize(nodes, cables int) error {
	return cmp.Or(nodeLimit.CheckItems(nodes, "nodes"), cableLimit.CheckItems(cables, "cables"))
}

const howToSave = "save one with ibdoctor fabric --json, or with ibnetdiscover"

// ErrNoMap is the error for a file that has nothing like a topology.
var ErrNoMap = errors.New("it holds no map of a subnet; " + howToSave)

var errNoCable = errors.New("it lists no cable, and no port with errors; " + howToSave)

// Read reads a topology file in any of the known formats, or the output of iblinkinfo and ibqueryerrors.
// It refuses a topology file that has a line which it does not understand. Only a [Set] joins forwarding tables to it.
func Read(r io.Reader) (*subnet.Map, error) {
	var s Set
	if _, err := s.Add("", r); err != nil {
		return nil, err
	} else if s.topology == nil {
		return nil, ErrNoMap
	}
	return s.topology, nil
}

// readTopology also returns the lines around the map. With an error, those are the whole text, unless it is over a limit.
func readTopology(text []byte) (m *subnet.Map, rest []byte, err error) {
	if isSavedSweep(text) {
		m, err = checked(parseSavedSweep(text, nil))
		return m, nil, err
	}
	var claims input.Claims
	m, err = readText(text, &claims)
	switch {
	case errors.Is(err, input.ErrOverLimit): // reading all that as a log would only delay the refusal
		return nil, nil, err
	case err != nil:
		return nil, text, err
	}
	return m, claims.Rest(text), nil
}

func readText(text []byte, claims *input.Claims) (*subnet.Map, error) {
	s := &source{text: text, claims: claims, strict: true}
	switch m, err := parseText(s); {
	case m != nil || err != nil:
		return checked(m, err)
	case s.understood > 0:
		return nil, errNoCable
	case isJSON(text): // so that the error says what it is
		return checked(parseSavedSweep(text, nil))
	}
	return nil, ErrNoMap
}

// Recognise is [Read] for a text that may hold anything. It claims the lines that it understood, and returns nil
// if they leave nothing to judge. Where lines are missing or damaged, it returns the map of the others.
func Recognise(text []byte, claims *input.Claims) (*subnet.Map, error) {
	if isFabricReport(text) {
		return checked(parseSavedSweep(text, claims))
	}
	m, err := parseText(&source{text: text, claims: claims})
	if m == nil {
		return nil, err
	}
	return checked(m, err)
}

// loggedMarks are words that only the tools print, by which their output is found inside a log.
var loggedMarks = []string{")==>", " ports checked, ", "] [Port", "Counter == ", "switchguid="}

// parseText joins the text's topology file, if it has one, and its listings. It returns nil if they have no node.
func parseText(s *source) (m *subnet.Map, err error) {
	s.text = input.WithoutPrefixes(s.text, loggedMarks)
	claimNodeList(s)
	if at := slices.IndexFunc(textFormats, func(f format) bool { return f.foundIn(s.text) }); at >= 0 {
		if m, err = parseTopology(s, textFormats[at]); err != nil {
			return nil, err
		}
	}
	if listingSignature.foundIn(s.text) {
		if m, err = parseListing(s, m); err != nil {
			return nil, err
		}
	}
	switch isEmpty := m == nil || len(m.Nodes) == 0; {
	case s.skipped > 0 && (isEmpty || s.strict && s.skipped > s.understood):
		return nil, fmt.Errorf("%s; %s", s.unread(), saveAgain)
	case isEmpty:
		return nil, nil
	}
	m.Unread = s.unread()
	m.Partial = m.Partial || m.IsFragment()
	return m, nil
}

func parseTopology(s *source, f format) (*subnet.Map, error) {
	m, err := f.Parse(s)
	switch {
	case err != nil, !s.strict:
		return m, err
	case s.skipped > 0:
		return nil, fmt.Errorf("%s; %s", s.unread(), saveAgain)
	case m.Excerpt != "" && f.WholeOnly:
		return nil, fmt.Errorf("%s; %s", m.Excerpt, saveAgain)
	}
	return m, nil
}

const saveAgain = "save the whole output of one run again, by redirecting it to a file instead of copying it from a screen"

// checked sorts and validates the result of a parser.
func checked(m *subnet.Map, err error) (*subnet.Map, error) {
	if err != nil {
		return nil, err
	}
	for _, s := range m.Subnets() {
		s.Sort()
		if err := validate(s); err != nil {
			return m, err
		}
	}
	return m, nil
}

// validate refuses a map that no sweep can have found.
func validate(m *subnet.Map) error {
	const maxCablesPerGUID = 1 << 12 // many HCAs may have been flashed with the same GUID
	if len(m.Nodes) == 0 {
		return ErrNoMap
	}
	cables := map[ib.GUID]int{}
	for _, n := range m.Nodes {
		if _, twice := cables[n.GUID]; twice || !slices.Contains([]subnet.Kind{subnet.Switch, subnet.Adapter, subnet.Router}, n.Kind) {
			return fmt.Errorf("it lists the node %s twice, or without its type; save the sweep again", n.GUID)
		}
		cables[n.GUID] = 0
	}
	for end := range m.Ends() {
		count, listed := cables[end.GUID]
		if !listed {
			return fmt.Errorf("it has a cable to %s, which is not among its nodes; save the sweep again", end.GUID)
		} else if count == maxCablesPerGUID {
			return fmt.Errorf("it has more than %d cables to %s, which no subnet has", maxCablesPerGUID, end.GUID)
		}
		cables[end.GUID]++
	}
	return nil
}
