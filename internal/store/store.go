// Package store keeps the histories of a host and of its fabric in a directory.
package store

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/host/history"
	fabrichistory "github.com/ibdoctor/ibdoctor/internal/subnet/history"
)

// A Dir is the directory that holds a host's state.
type Dir string

// Root is where root's checks keep their history.
const Root = Dir("/var/lib/ibdoctor")

// Default returns the directory for the user who runs this process.
func Default() Dir {
	if os.Geteuid() == 0 {
		return Root
	}
	base := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(base) {
		home, err := os.UserHomeDir()
		if err != nil {
			return Root // which can at least be read
		}
		base = filepath.Join(home, ".local/state")
	}
	// On a cluster, all nodes share one home directory.
	name, _ := os.Hostname()
	name, _, _ = strings.Cut(name, ".")
	return Dir(filepath.Join(base, "ibdoctor", filepath.Clean("/"+name)))
}

// Host is the file of the history of the machine that the facts are from. With nil it is any machine's.
func (d Dir) Host(facts *host.Facts) File[history.State] {
	f := File[history.State]{dir: d, name: "state", maxSize: 16 << 20, empty: history.New, decode: history.Decode, damaged: history.ErrDamaged}
	f.mode = 0o644 // so that status has the history without root
	f.markLost = func(state *history.State) { state.Lost = true }
	f.encode = func(state *history.State) ([]byte, error) {
		state.Writes++
		return json.MarshalIndent(state, "", " ")
	}
	if facts != nil {
		seen := *facts // a copy, since a call that timed out may still read it
		f.isForeign = func(state *history.State) bool { return state.IsForeign(&seen) }
	}
	return f
}

// Fabric is the file of the fabric's history. It is about the subnets, so it holds on any host that is on them.
func (d Dir) Fabric() File[fabrichistory.State] {
	return File[fabrichistory.State]{
		dir: d, name: "fabric", maxSize: 128 << 20,
		mode:     0o600, // it maps the whole fabric, which other users cannot sweep
		markLost: func(state *fabrichistory.State) { state.Lost = true },
		empty:    fabrichistory.New, encode: (*fabrichistory.State).Encode, decode: fabrichistory.Decode, damaged: fabrichistory.ErrDamaged,
	}
}
