package dropin

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

const (
	classPath = "/sys/class/infiniband"
	// attributeLimit is the most that the kernel puts in a text attribute.
	attributeLimit = 4096
)

// A sysPath names a file or directory in sysfs. The originals print files as they are,
// and choose a port by the order of a directory; package sysfs keeps neither.
type sysPath string

func (s *session) class() sysPath { return sysPath(s.Root).at(classPath) }

func (path sysPath) at(names ...string) sysPath {
	return sysPath(filepath.Join(string(path), filepath.Join(names...)))
}

// open keeps the file out of Go's poller, where one that is stuck could stop every timer.
func (path sysPath) open() (*os.File, error) {
	for {
		fd, err := syscall.Open(string(path), syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
		if err == nil {
			return os.NewFile(uintptr(fd), string(path)), nil
		}
		if !errors.Is(err, syscall.EINTR) {
			return nil, &fs.PathError{Op: "open", Path: string(path), Err: err}
		}
	}
}

// entries lists the directory in the kernel's order.
func (path sysPath) entries() ([]string, error) {
	dir, err := path.open()
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Readdirnames(0)
}

func (path sysPath) sortedEntries() ([]string, error) {
	names, err := path.entries()
	slices.Sort(names)
	return names, err
}

// text reads an attribute, less its newline.
func (path sysPath) text(name string) (string, error) {
	file, err := path.at(name).open()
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

func (path sysPath) textOr(name, fallback string) string {
	if text, err := path.text(name); err == nil {
		return text
	}
	return fallback
}

// A deviceList names the RDMA devices, in the kernel's order.
type deviceList struct {
	names  []string // adapters, switches and routers, which libibumad sees
	others []string // iWARP and the like, which it does not
}

func (path sysPath) list() (deviceList, error) {
	var l deviceList
	names, err := path.entries()
	if errors.Is(err, fs.ErrNotExist) {
		return l, nil
	}
	for _, name := range names {
		if kind := strtoul(path.at(name).textOr("node_type", "")); kind >= 1 && kind <= lastFabricNodeType {
			l.names = append(l.names, name)
		} else {
			l.others = append(l.others, name)
		}
	}
	return l, err
}
