package subnet

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/input"
)

// The limits of a file. A subnet has fewer than 49,152 LIDs.
const (
	largestFile = 128 << 20
	mostNodes   = 1 << 16
	mostLinks   = 1 << 18
	mostValues  = 1 << 23 // in JSON, where a cable takes about 50

	mostCablesOfAGUID = 1 << 12 // many cards may have been flashed with one
)

// newestSchema is that of the reports which this version writes.
const newestSchema = 1

const howToSave = "save one with ibdoctor fabric --json, or with ibnetdiscover"

var errTooMany = fmt.Errorf("it has more than %d nodes or %d cables, which no subnet has", mostNodes, mostLinks)

// Read reads a saved sweep, or what ibnetdiscover has printed. Other output may stand around either.
func Read(r io.Reader) (*Map, error) {
	decoded, err := input.Decode(r)
	if err != nil {
		return nil, err
	}
	content, err := io.ReadAll(io.LimitReader(decoded, largestFile+1))
	switch {
	case err != nil:
		return nil, err
	case len(content) > largestFile:
		return nil, fmt.Errorf("it is larger than %d MiB, which no map of a subnet is", largestFile>>20)
	}
	content = bytes.TrimPrefix(content, []byte("\ufeff"))

	m, err := readIBNetDiscover(input.Lines(bytes.NewReader(content)))
	if object := firstObject(content); err == nil && len(m.Nodes) == 0 && object != nil {
		m, err = readSweep(object)
	}
	switch {
	case err != nil:
		return nil, err
	case len(m.Nodes) == 0:
		return nil, errors.New("it holds no map of a subnet; " + howToSave)
	}
	m.Sort()
	return m, m.check()
}

// firstObject returns the content from the first line that opens a JSON object.
func firstObject(content []byte) []byte {
	at := 0
	for line := range bytes.Lines(content) {
		if bytes.HasPrefix(bytes.TrimSpace(line), []byte("{")) {
			return content[at:]
		}
		at += len(line)
	}
	return nil
}

// An outline is a saved map with nothing in its lists, so that they can be measured before they take any memory.
type outline struct {
	Nodes, Links, Silent, Managers []struct{}
}

func (o outline) fits() bool {
	return max(len(o.Nodes), len(o.Managers)) <= mostNodes && max(len(o.Links), len(o.Silent)) <= mostLinks
}

func readSweep(object []byte) (*Map, error) {
	if bytes.Count(object, []byte(",")) > mostValues {
		return nil, errTooMany
	}
	var saved struct {
		Schema  int
		Command string
		outline
		Recorded struct {
			outline
			Recorded *struct{}
		}
	}
	var m Map
	err := json.NewDecoder(bytes.NewReader(object)).Decode(&saved)
	if err == nil && (!saved.fits() || !saved.Recorded.fits() || saved.Recorded.Recorded != nil) {
		return nil, errTooMany
	} else if err == nil {
		err = json.NewDecoder(bytes.NewReader(object)).Decode(&m)
	}
	switch {
	case saved.Schema > newestSchema:
		return nil, fmt.Errorf("a newer ibdoctor saved it, in format %d; use that version", saved.Schema)
	case saved.Command != "fabric" && saved.Command != "":
		return nil, fmt.Errorf("it is the JSON of ibdoctor %.20s, and no map of a subnet; %s", saved.Command, howToSave)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errors.New("its JSON is cut off; save the sweep again")
	case err != nil:
		return nil, fmt.Errorf("its JSON is damaged, or is no saved sweep (%w); %s", err, howToSave)
	case saved.Command == "":
		return nil, errors.New("it is JSON, but no saved sweep; " + howToSave)
	}
	return &m, nil
}

// check refuses what no sweep can have found.
func (m *Map) check() error {
	cables := map[ib.GUID]int{}
	for _, n := range m.Nodes {
		if _, twice := cables[n.GUID]; twice || !slices.Contains([]Kind{Switch, Adapter, Router}, n.Kind) {
			return fmt.Errorf("it lists the node %s twice, or without its type; save the sweep again", n.GUID)
		}
		cables[n.GUID] = 0
	}
	for end := range m.Ends() {
		count, listed := cables[end.GUID]
		if !listed {
			return fmt.Errorf("it has a cable to %s, which is not among its nodes; save the sweep again", end.GUID)
		} else if count == mostCablesOfAGUID {
			return fmt.Errorf("it has more than %d cables to %s, which no subnet has", mostCablesOfAGUID, end.GUID)
		}
		cables[end.GUID]++
	}
	return nil
}

// eachLine adds the line's number to an error.
func eachLine(lines *bufio.Scanner, read func(line string) error) error {
	for number := 1; lines.Scan(); number++ {
		if err := read(lines.Text()); err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
	}
	return lines.Err()
}
