// Package sysfs reads RDMA devices and their PCI functions from a live /sys or
// from a copy of one.
//
// Any attribute can be absent, garbled or unreadable, so each is a [fact.Of]
// and one bad file loses nothing else. Reads are not bounded in time: on hung
// firmware they block in the kernel, where no goroutine can interrupt them.
package sysfs

import (
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/hw"
)

// An FS is the sys directory under some root.
type FS struct{ root string }

// New reads root/sys, where root is absolute: "/" for this machine. Symbolic
// links resolve as if root were the top, so a copy cannot point outside itself.
func New(root string) FS { return FS{filepath.Clean(root)} }

// Root is the top of the machine, for the few files outside /sys.
func (f FS) Root() Path { return Path{f.root, "/"} }

func (f FS) at(elements ...string) Path { return Path{f.root, "/sys"}.At(elements...) }

// read parses one attribute. Text that does not parse is kept in the gap.
func read[T any](p Path, parse func(string) (T, error)) fact.Of[T] {
	text, err := p.text()
	if err != nil {
		return fact.Missing[T](fact.GapOf(err))
	}
	if text == "" {
		return fact.Missing[T](fact.Gap{Reason: fact.Absent, Detail: p.path + " is empty"})
	}
	value, err := parse(text)
	if err != nil {
		return fact.Missing[T](fact.Gap{Reason: fact.Failed, Detail: fmt.Sprintf("%s reads %.64q", path.Base(p.path), text)})
	}
	return fact.Known(value)
}

func verbatim[T ~string](s string) (T, error) { return T(s), nil }

// numbered reads "4: ACTIVE" by its number, since the names vary.
func numbered[T ~uint8](s string) (T, error) {
	digits, _, _ := strings.Cut(s, ":")
	return hw.ParseNumber[T](digits)
}
