package source

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/host/gather"
	"github.com/ibdoctor/ibdoctor/internal/input"
	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
)

// Limits on an archive. An sosreport, or the whole /sys of a large machine, stays below them.
const (
	mostEntries      = 300_000
	mostUnpacked     = 4 << 30  // of all members, most of which are skipped
	mostKept         = 64 << 20 // of the members that describe the host
	largestAttribute = 4096

	// Of what is unpacked, which takes as long again to remove.
	mostWritten = 50_000 // files, links and directories
	deepestPath = 40
)

type member struct {
	kind         byte
	name, target string
	content      []byte
}

// readArchive returns the members that describe a host. It writes nothing, so an
// archive over the limits is refused before it has cost any disk.
func readArchive(stream io.Reader) ([]member, error) {
	tooLarge := fmt.Errorf("it holds over %d files, %d GiB in all or %d MiB about the host; unpack it yourself and name the directory",
		mostEntries, mostUnpacked>>30, mostKept>>20)
	var members []member
	var total, kept, names int64
	written := paths{}
	for archive, count := tar.NewReader(stream), 0; ; count++ {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			// The checksum of a compressed stream lies behind the archive's end.
			if _, err = io.Copy(io.Discard, io.LimitReader(stream, 1<<20)); err == nil {
				return members, nil
			}
		}
		if err != nil {
			return nil, input.Damaged(err)
		}
		m := member{kind: header.Typeflag, name: inside(header.Name), target: header.Linkname}
		size, wanted := wantedSize(m.name, header.Size)
		if total += min(header.Size, mostUnpacked+1); wanted {
			kept += int64(len(m.name) + len(m.target))
		}
		if names += int64(len(header.Name)); count == mostEntries || total > mostUnpacked || names > mostKept || size > mostKept-kept {
			return nil, tooLarge
		}
		if !wanted {
			continue
		}
		if !written.add(m.name) {
			return nil, errTooManyWritten
		}
		if m.content, err = io.ReadAll(io.LimitReader(archive, size)); err != nil {
			return nil, input.Damaged(err)
		}
		if base := path.Base(m.name); base != "config" && base != "vpd" { // tar pads sysfs files with zeros
			m.content = bytes.TrimRight(m.content, "\x00")
		}
		m.content = bytes.Clone(m.content)
		kept += int64(len(m.content))
		members = append(members, m)
	}
}

var errTooManyWritten = fmt.Errorf("it holds over %d files about the host, or some over %d directories deep; unpack it yourself and name the directory",
	mostWritten, deepestPath)

// paths are all that unpacking will make, with the directories that the archive only implies.
type paths map[string]bool

func (p paths) add(name string) (fits bool) {
	if strings.Count(name, "/") > deepestPath {
		return false
	}
	for ; name != "." && !p[name]; name = path.Dir(name) {
		p[name] = true
	}
	return len(p) <= mostWritten
}

// unreadInSysfs matches what makes up most of a large host's /sys, and is never read.
var unreadInSysfs = lazy.Compile(`^sys/(devices/system/(memory|node|cpu/cpu\d+)/|module/[^/]+/(sections|notes)/|devices/.*/(power|queues|msi_irqs|mq)/|.*/(gids|gid_attrs/\w+)/[1-9]\d*$)`)

var wantedTrees = []string{
	"sys/class/infiniband", "sys/class/net/", "sys/class/dmi/", "sys/bus/pci/", "sys/devices/", "sys/module/", "dev/",
	sosCommands + "/infiniband/", sosCommands + "/pci/", sosCommands + "/host/", sosCommands + "/date/",
}

// wantedSize says how much of a member will ever be read. The archive may have one directory on top.
func wantedSize(name string, size int64) (int64, bool) {
	_, belowTop, _ := strings.Cut(name, "/")
	for _, name := range []string{name, belowTop} {
		inTree := slices.ContainsFunc(wantedTrees, func(tree string) bool { return strings.HasPrefix(name+"/", tree) })
		switch {
		case slices.Contains(gather.SavedFiles, name), inTree && strings.HasPrefix(name, sosCommands):
			return size, true
		case inTree && unreadInSysfs().MatchString(name):
			return 0, false
		case inTree, name == "sys", name == ".dockerenv":
			return min(size, largestAttribute), true
		}
	}
	return 0, false
}

// inside makes a member's name relative, and drops any ".." that would climb out.
func inside(name string) string { return strings.TrimPrefix(path.Clean("/"+name), "/") }

// unpack goes through an os.Root, so no name or link can lead outside dir.
func unpack(ctx context.Context, members []member, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	var made string
	for _, m := range members {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if parent := path.Dir(m.name); parent != made {
			made, err = parent, root.MkdirAll(parent, 0o700)
		}
		if err == nil {
			err = m.write(root)
		}
		if err != nil {
			return fmt.Errorf("cannot unpack %q: %w; unpack the archive yourself and name the directory", m.name, err)
		}
	}
	return nil
}

func (m member) write(root *os.Root) (err error) {
	switch m.kind {
	case tar.TypeDir:
		err = root.Mkdir(m.name, 0o700)
	case tar.TypeSymlink:
		err = root.Symlink(m.target, m.name)
	case tar.TypeLink:
		if err = root.Link(inside(m.target), m.name); errors.Is(err, fs.ErrNotExist) {
			return nil // it repeats a file that was skipped, and so is not captured
		}
	default: // a device node becomes an empty file, which shows that it was there
		err = root.WriteFile(m.name, m.content, 0o600)
	}
	if errors.Is(err, fs.ErrExist) { // tar lists a file twice if it was named twice
		return nil
	}
	return err
}
