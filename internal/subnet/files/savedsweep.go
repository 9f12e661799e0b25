package files

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/ibdoctor/ibdoctor/internal/input"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
)

// newestSchema is that of the reports which this version writes.
const newestSchema = 1

// jsonLimit counts list elements, of which a cable has about 50.
var jsonLimit = input.Limit{Items: 1 << 23, Remedy: limit.Remedy}

func isJSON(text []byte) bool { return firstObject(text) != nil }

func isSavedSweep(text []byte) bool { return bytes.Contains(firstObject(text), []byte(`"nodes"`)) }

// firstObject returns the text from the first line that opens a JSON object.
func firstObject(text []byte) []byte {
	at := 0
	for line := range bytes.Lines(text) {
		if bytes.HasPrefix(bytes.TrimSpace(line), []byte("{")) {
			return text[at:]
		}
		at += len(line)
	}
	return nil
}

// parseSavedSweep reads the output of ibdoctor fabric --json.
func parseSavedSweep(text []byte) (*subnet.Map, error) {
	object := firstObject(text)
	if err := jsonLimit.CheckJSON(object); err != nil {
		return nil, err
	}
	var saved struct {
		Schema  int
		Command string
		subnet.Map
	}
	err := json.NewDecoder(bytes.NewReader(object)).Decode(&saved)
	switch {
	case saved.Schema > newestSchema:
		return nil, fmt.Errorf("a newer ibdoctor saved it, in format %d; use that version", saved.Schema)
	case saved.Command != "fabric" && saved.Command != "":
		return nil, fmt.Errorf("it is the JSON of ibdoctor %.20s, not a map of a subnet; %s", saved.Command, howToSave)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errors.New("its JSON is cut off; save the sweep again")
	case err != nil:
		return nil, fmt.Errorf("its JSON is damaged, or is not a saved sweep (%w); %s", err, howToSave)
	case saved.Command == "":
		return nil, errors.New("it is JSON, but not a saved sweep; " + howToSave)
	}
	if saved.Sweep != nil { // without this key, the file was converted from ibnetdiscover's output
		saved.Provides = subnet.SweepContents()
		saved.InferPorts()
	}
	return &saved.Map, nil
}
