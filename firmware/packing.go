package firmware

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"compress/bzip2"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"strings"

	"github.com/ulikunitz/xz"
	"github.com/ulikunitz/xz/lzma"
)

// unpack finds the firmware in a zip, a tar or a compressed file.
func (s *scanner) unpack(format Format, file *io.SectionReader, packing []Layer) ([]File, error) {
	if len(packing) >= maxNesting {
		return nil, overLimit("%d layers of packing", maxNesting)
	}
	found := contents{scanner: s, holdsFirmware: map[string]bool{}}
	var err error
	switch format {
	case Zip:
		err = found.readZip(file, packing)
	case Tar:
		err = found.readTar(file, packing)
	default:
		err = found.decompress(format, file, within(packing, Layer{Format: format}))
	}
	if err != nil {
		return nil, streamDamage(0, fmt.Sprintf("the %s file", format), err)
	}
	if len(found.files) == 0 {
		return nil, found.noFirmwareError(format)
	}
	return found.files, nil
}

// contents collects the firmware in one container.
type contents struct {
	*scanner
	files  []File
	others []*UnreadableError // what the other members are
	source bool
	// holdsFirmware has every member so far, by name.
	holdsFirmware map[string]bool
}

func (c *contents) noFirmwareError(format Format) error {
	switch {
	case c.source:
		return new(sourceOnly)
	case len(c.others) == 1:
		only := c.others[0]
		return &UnreadableError{What: fmt.Sprintf("a %s file whose content is %s", format, only.What), Remedy: only.Remedy}
	}
	return &UnreadableError{What: fmt.Sprintf("a %s file with no firmware in it", format), Remedy: getTheImage}
}

func (c *contents) readZip(file *io.SectionReader, packing []Layer) error {
	limited := &limitedReaderAt{file, maxZipDirectory, overLimit("%d packed files", maxMembers)}
	archive, err := zip.NewReader(limited, file.Size())
	limited.remaining = math.MaxInt64
	if errors.Is(err, zip.ErrFormat) {
		return damageAt(file.Size(), "the zip file has no valid directory at its end: it is truncated or damaged")
	} else if err != nil {
		return err
	}
	for _, member := range archive.File { // check all sizes first, so that a decompression bomb is never unpacked
		if err := c.countMember(member.UncompressedSize64); err != nil {
			return err
		}
	}
	for _, member := range archive.File {
		if !member.Mode().IsRegular() {
			continue
		}
		const encrypted = 1
		if member.Flags&encrypted != 0 || member.Method != zip.Store && member.Method != zip.Deflate {
			return &UnreadableError{"a zip file with a password or an unsupported compression method", unpackIt, true}
		}
		content, err := member.Open()
		if err == nil {
			err = errors.Join(c.addMember(content, within(packing, Layer{Zip, member.Name})), content.Close())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *contents) readTar(r io.Reader, packing []Layer) error {
	for archive := tar.NewReader(r); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			// The checksum of a compressed stream comes after the end of the archive.
			_, err = io.Copy(io.Discard, io.LimitReader(r, maxIndexSize))
			return err
		}
		if err == nil {
			err = c.countMember(uint64(header.Size))
		}
		if err == nil && header.FileInfo().Mode().IsRegular() && header.Typeflag != tar.TypeLink {
			err = c.addMember(archive, within(packing, Layer{Tar, header.Name}))
		}
		if err != nil {
			return err
		}
	}
}

func (c *contents) decompress(format Format, file io.Reader, packing []Layer) (err error) {
	var stream io.Reader
	switch format {
	case Gzip:
		stream, err = openGzip(file)
	case XZ:
		stream, err = openXZ(file)
	default:
		stream = bzip2.NewReader(file)
	}
	if err != nil {
		return err
	}
	unpacked, head, err := peek(stream)
	switch {
	case err != nil:
		return err
	case containerOf(head) == Tar: // which may be too large to hold
		return c.readTar(unpacked, packing)
	}
	return c.add(unpacked, packing)
}

func peek(r io.Reader) (*bufio.Reader, []byte, error) {
	buffered := bufio.NewReader(r)
	head, err := buffered.Peek(headSize)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return buffered, head, err
}

// addMember refuses firmware whose name is used twice, since unpacking could then give the other file.
func (c *contents) addMember(r io.Reader, packing []Layer) error {
	name, before := path.Clean(packing[len(packing)-1].Member), len(c.files)
	earlier, twice := c.holdsFirmware[name]
	err := c.add(r, packing)
	c.holdsFirmware[name] = earlier || len(c.files) > before
	if err == nil && twice && c.holdsFirmware[name] {
		return &UnreadableError{fmt.Sprintf("an archive with two files called %s", name), unpackIt, true}
	}
	return err
}

// add reads one packed file. It fails only for errors that affect the whole container.
func (c *contents) add(r io.Reader, packing []Layer) error {
	name := path.Base(packing[len(packing)-1].Member)
	if strings.HasPrefix(name, "._") { // macOS keeps a file's attributes in these
		return nil
	}
	c.source = c.source || strings.EqualFold(path.Ext(name), ".mlx")
	content, head, err := peek(r)
	if err != nil {
		return err
	}
	if other := identifyNonFirmware(head); other != nil && containerOf(head) == "" {
		c.addOther(other, packing)
		return nil
	}
	file, err := c.load(content)
	defer c.release(file)
	if err != nil {
		return err
	}
	if packing[len(packing)-1].Member == "" { // its size was not known before
		if err := c.countMember(uint64(file.size)); err != nil {
			return err
		}
	}
	files, err := c.scan(joined{file}.open(), packing)
	if other, ok := errors.AsType[*UnreadableError](err); ok && !errors.As(err, new(limitError)) {
		c.addOther(other, packing)
		return nil
	}
	c.files = append(c.files, files...)
	return err
}

func (c *contents) addOther(what *UnreadableError, packing []Layer) {
	if what.Firmware {
		c.files = append(c.files, File{Packing: packing, Err: what})
	} else {
		c.others = append(c.others, what)
	}
}

func openXZ(r io.Reader) (io.Reader, error) {
	stream, err := xz.ReaderConfig{DictCap: maxDictionary}.NewReader(bufio.NewReader(r))
	if err != nil {
		return nil, err
	}
	return xzReader{stream}, nil
}

// xzReader distinguishes unsupported features from damage.
type xzReader struct{ io.Reader }

func (r xzReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if _, tooLarge := errors.AsType[*lzma.ErrDictSize](err); tooLarge {
		err = overLimit("%d MiB for an xz dictionary", maxDictionary>>20)
	} else if err != nil && strings.Contains(err.Error(), "filter") { // the library has no type for this
		err = &UnreadableError{"packed by xz with an unsupported filter", unpackIt, true}
	}
	return n, err
}

func openGzip(r io.Reader) (io.Reader, error) {
	stream, err := gzip.NewReader(r)
	return gzipReader{stream}, err
}

// gzipReader ignores trailing data that is not another stream, as gzip does for a file that is padded to a block.
type gzipReader struct{ io.Reader }

func (r gzipReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if errors.Is(err, gzip.ErrHeader) {
		err = io.EOF
	}
	return n, err
}
