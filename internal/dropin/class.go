package dropin

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	classPath = "/sys/class/infiniband"
	// attributeLimit is the most that the kernel puts in a text attribute.
	attributeLimit = 4096
)

// A directory is one in sysfs. The originals print its files as they are, and
// choose a port by the order of its entries; package sysfs keeps neither.
type directory string

func (s *session) class() directory { return directory(s.Root).at(classPath) }

func (d directory) at(names ...string) directory {
	return directory(filepath.Join(string(d), filepath.Join(names...)))
}

// entries lists the directory in the kernel's order.
func (d directory) entries() ([]string, error) {
	dir, err := os.Open(string(d))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Readdirnames(0)
}

func (d directory) sortedEntries() ([]string, error) {
	names, err := d.entries()
	slices.Sort(names)
	return names, err
}

// text reads an attribute, less its newline.
func (d directory) text(name string) (string, error) {
	file, err := os.Open(string(d.at(name)))
	if err != nil {
		return "", err
	}
	defer file.Close()
	buffer := make([]byte, attributeLimit)
	size, err := file.Read(buffer) // sysfs gives it all at once
	if err != nil && !errors.Is(err, io.EOF) {
		return "", err
	}
	text, _, _ := strings.Cut(string(buffer[:size]), "\x00")
	return strings.TrimSuffix(text, "\n"), nil
}

func (d directory) textOr(name, fallback string) string {
	if text, err := d.text(name); err == nil {
		return text
	}
	return fallback
}

// A listing names the RDMA devices, in the kernel's order.
type listing struct {
	names  []string // adapters, switches and routers, which libibumad sees
	others []string // iWARP and the like, which it does not
}

func (d directory) list() (listing, error) {
	var l listing
	names, err := d.entries()
	if errors.Is(err, fs.ErrNotExist) {
		return l, nil
	}
	for _, name := range names {
		if kind := strtoul(d.at(name).textOr("node_type", "")); kind >= 1 && kind <= lastFabricNodeType {
			l.names = append(l.names, name)
		} else {
			l.others = append(l.others, name)
		}
	}
	return l, err
}
