package host

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

// Limits on an archive. A whole /sys of a large machine stays well below them.
const (
	mostEntries   = 500_000
	mostUnpacked  = 2 << 30
	largestMember = 64 << 10 // of an attribute; more is cut off, as it would never be read
)

// unpack writes the parts of a tar archive that describe a host into dir. It
// goes through an os.Root, so no name or link can lead outside.
func unpack(ctx context.Context, archive, dir string) error {
	file, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer file.Close()
	defer context.AfterFunc(ctx, func() { file.Close() })()
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	stream, err := decompress(file)
	if err != nil {
		return err
	}

	members, total := tar.NewReader(stream), int64(0)
	for count := 0; ; count++ {
		member, err := members.Next()
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil && count == 0:
			return errors.New("it is not a tar archive; " + whatFromTakes)
		case errors.Is(err, io.EOF):
			// The checksum of a compressed stream lies behind the archive's end.
			if _, err = io.Copy(io.Discard, io.LimitReader(stream, 1<<20)); err != nil {
				return damagedArchive(err)
			}
			return nil
		case err != nil:
			return damagedArchive(err)
		}
		if total += min(member.Size, mostUnpacked+1); count == mostEntries || total > mostUnpacked {
			return fmt.Errorf("it holds over %d files or %d GiB; unpack it yourself and name the directory", mostEntries, mostUnpacked>>30)
		}
		if err := extract(root, member, members); errors.Is(err, io.ErrUnexpectedEOF) {
			return damagedArchive(err)
		} else if err != nil {
			return fmt.Errorf("cannot unpack %q: %w; unpack the archive yourself and name the directory", member.Name, err)
		}
	}
}

func damagedArchive(err error) error {
	return fmt.Errorf("the archive is damaged or cut off (%w); copy it again", err)
}

func decompress(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(r)
	head, _ := buffered.Peek(4) // a short file is no tar either, and is refused as that
	switch {
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		unzipped, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, damagedArchive(err)
		}
		return unzipped, nil
	case bytes.HasPrefix(head, []byte("BZh")):
		return bzip2.NewReader(buffered), nil
	case slices.Contains([]string{"\xfd7zX", "\x28\xb5\x2f\xfd", "PK\x03\x04"}, string(head)):
		return nil, errors.New("it is packed with xz, zstd or zip; unpack it and name the directory")
	}
	return buffered, nil
}

func extract(root *os.Root, member *tar.Header, content io.Reader) error {
	name := inside(member.Name)
	_, belowTop, _ := strings.Cut(name, "/")
	isLog := slices.Contains(savedLogs, name) || slices.Contains(savedLogs, belowTop)
	if !isLog && !strings.HasPrefix(name, "sys/") && !strings.HasPrefix(belowTop, "sys/") {
		return nil
	}
	if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	var err error
	switch member.Typeflag {
	case tar.TypeDir:
		err = root.Mkdir(name, 0o700)
	case tar.TypeSymlink:
		err = root.Symlink(member.Linkname, name)
	case tar.TypeLink:
		err = root.Link(inside(member.Linkname), name)
	case tar.TypeReg:
		if !isLog {
			content = io.LimitReader(content, largestMember)
		}
		err = writeFile(root, name, content)
	}
	if errors.Is(err, fs.ErrExist) { // tar lists a file twice if it was named twice
		return nil
	}
	return err
}

// inside makes a member's name relative, and drops any ".." that would climb out.
func inside(name string) string { return strings.TrimPrefix(path.Clean("/"+name), "/") }

func writeFile(root *os.Root, name string, content io.Reader) error {
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}
