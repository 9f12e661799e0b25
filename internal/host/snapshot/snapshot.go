// Package snapshot stores a host's facts in one file, so that the host can be
// diagnosed elsewhere or later with the same result.
package snapshot

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
)

// version changes only if an older ibdoctor would misread a newer file. Every
// version that was ever released must stay readable.
const version = 1

// marker is a key of every snapshot.
const marker = `"ibdoctor_snapshot"`

var objectStart = lazy.Compile(`\{\s*"`)

type file struct {
	Version  int             `json:"ibdoctor_snapshot"`
	Redacted bool            `json:"redacted,omitempty"`
	Facts    json.RawMessage `json:"facts"`
}

// Encode returns a snapshot's content. With redact, it keeps only the text that
// is known to be safe, and replaces the rest with pseudonyms.
func Encode(facts *host.Facts, redact bool) ([]byte, error) {
	encoded, err := json.Marshal(facts)
	if err == nil && redact {
		encoded, err = redacted(encoded)
	}
	if err != nil {
		return nil, err
	}
	// Short lines survive mail, and let people see what they are about to post.
	content, err := json.MarshalIndent(file{version, redact, encoded}, "", " ")
	return append(content, '\n'), err
}

// Is reports whether text holds a snapshot, complete or not.
func Is(text []byte) bool { return bytes.Contains(text, []byte(marker)) }

// Decode reads a snapshot, even with a prompt or a message around it.
func Decode(text []byte) (*host.Facts, error) {
	text = bytes.ReplaceAll(text, []byte("\u00a0"), []byte(" ")) // web pages indent with these
	if at := objectStart().FindIndex(text); at != nil {
		text = text[at[0]:]
	}
	if err := host.JSONLimit.CheckJSON(text); err != nil {
		return nil, err
	}

	var f file
	facts := host.NewFacts()
	err := json.NewDecoder(bytes.NewReader(text)).Decode(&f)
	if err == nil && f.Version > version {
		return nil, fmt.Errorf("the snapshot has format %d, and this ibdoctor reads up to %d; use a newer one", f.Version, version)
	}
	if err == nil {
		err = json.Unmarshal(f.Facts, facts)
	}
	if err == nil && f.Version < 1 {
		err = errors.New("its format number is invalid")
	}
	if err != nil {
		return nil, fmt.Errorf("the snapshot is damaged or cut off (%w); copy it again", err)
	}
	return facts, facts.CheckSize()
}
