// Package sysfs reads RDMA devices and their PCI functions from a live /sys or
// from a copy of one.
//
// Any attribute can be absent, garbled or unreadable, so each is a [fact.Of]
// and one bad file loses nothing else. Reads are not bounded in time: on sick
// firmware they block in the kernel, where no goroutine can interrupt them.
package sysfs

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	securejoin "github.com/cyphar/filepath-securejoin"

	"github.com/ibdoctor/ibdoctor/fact"
)

// maxAttributeSize is the most that the kernel puts in a text attribute.
const maxAttributeSize = 4096

// An FS is the sys directory under some root.
type FS struct{ root string }

// New reads root/sys, where root is absolute: "/" for this machine. Symbolic
// links resolve as if root were the top, so a copy cannot point outside itself.
func New(root string) FS { return FS{filepath.Clean(root)} }

// A Path is a file or directory, named as the machine itself would name it.
type Path struct {
	root, path string
}

func (f FS) at(elements ...string) Path { return Path{f.root, "/sys"}.At(elements...) }

func (n Path) At(elements ...string) Path {
	return Path{n.root, path.Join(n.path, path.Join(elements...))}
}

// locate returns a name by which this process can open the node.
func (n Path) locate() (string, error) {
	if n.root == "/" {
		return n.path, nil
	}
	name, err := securejoin.SecureJoin(n.root, n.path)
	return name, n.withPath(err)
}

// resolve follows every link on the way to the node.
func (n Path) resolve() (Path, error) {
	name, err := securejoin.SecureJoin(n.root, n.path)
	if err == nil {
		_, err = os.Stat(name)
	}
	return Path{n.root, path.Join("/", strings.TrimPrefix(name, n.root))}, n.withPath(err)
}

// withPath keeps the place of a copy out of an error.
func (n Path) withPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("%s: %w", n.path, pathErr.Err)
	}
	return err
}

func (n Path) Open() (*os.File, error) {
	name, err := n.locate()
	if err != nil {
		return nil, err
	}
	file, err := os.Open(name)
	return file, n.withPath(err)
}

// List returns the names in a directory, sorted.
func (n Path) List() ([]string, error) {
	name, err := n.locate()
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(name)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, n.withPath(err)
}

// linkName returns the last element of a link's target, which need not exist.
func (n Path) linkName() (string, error) {
	parent, err := Path{n.root, path.Dir(n.path)}.locate()
	if err != nil {
		return "", err
	}
	target, err := os.Readlink(filepath.Join(parent, path.Base(n.path)))
	return path.Base(target), n.withPath(err)
}

// text reads an attribute in three system calls, where an os.File would make
// nine. One read is enough, since sysfs gives all of an attribute at once.
func (n Path) text() (string, error) {
	name, err := n.locate()
	if err != nil {
		return "", err
	}
	fd, err := retryEINTR(func() (int, error) { return syscall.Open(name, syscall.O_RDONLY|syscall.O_CLOEXEC, 0) })
	if err != nil {
		return "", fmt.Errorf("%s: %w", n.path, err)
	}
	defer syscall.Close(fd)
	var buffer [maxAttributeSize]byte
	size, err := retryEINTR(func() (int, error) { return syscall.Read(fd, buffer[:]) })
	if err != nil {
		return "", fmt.Errorf("%s: %w", n.path, err)
	}
	// tar pads a sysfs file with zeros to the size that it claims.
	data, _, _ := bytes.Cut(buffer[:size], []byte{0})
	return strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff")), nil
}

func retryEINTR(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); !errors.Is(err, syscall.EINTR) {
			return n, err
		}
	}
}

// read parses one attribute. Text that does not parse is kept in the gap.
func read[T any](n Path, parse func(string) (T, error)) fact.Of[T] {
	text, err := n.text()
	if err != nil {
		return fact.Missing[T](fact.GapOf(err))
	}
	if text == "" {
		return fact.Missing[T](fact.Gap{Reason: fact.Absent, Detail: n.path + " is empty"})
	}
	value, err := parse(text)
	if err != nil {
		return fact.Missing[T](fact.Gap{Reason: fact.Failed, Detail: fmt.Sprintf("%s reads %.64q", path.Base(n.path), text)})
	}
	return fact.Known(value)
}

func verbatim[T ~string](s string) (T, error) { return T(s), nil }

// number reads decimal, or hexadecimal after 0x.
func number[T ~uint8 | ~uint16 | ~uint32](s string) (T, error) {
	n, err := strconv.ParseUint(s, 0, 32)
	if err == nil && uint64(T(n)) != n {
		err = strconv.ErrRange
	}
	return T(n), err
}

// numbered reads "4: ACTIVE" by its number, since the names vary.
func numbered[T ~uint8](s string) (T, error) {
	digits, _, _ := strings.Cut(s, ":")
	return number[T](digits)
}
