package firmware

import (
	"cmp"
	"io"
	"maps"
	"slices"
)

// MFA and MFA2 keep all their images in one stream, which may unpack to
// gigabytes and can be read only from its start.

// A placedBoard is a board, and the pieces of the stream that make up its image.
type placedBoard struct {
	Board
	pieces []span
}

// An imageStream says how to read an archive's images.
type imageStream struct {
	at    int64 // in the file, for messages
	open  func() (io.Reader, error)
	parse func(*io.SectionReader) (*Image, error)
}

// unpackWanted verifies the wanted images in one pass, and holds each piece only while one needs it.
func (s *scanner) unpackWanted(placed []placedBoard, images imageStream) ([]Board, error) {
	if len(placed) == 0 {
		return nil, &UnreadableError{What: "an archive with no firmware in it", Remedy: getTheImage}
	}
	boards := make([]Board, len(placed))
	users, completes := map[span]int{}, map[span][]int{}
	for i, board := range placed {
		boards[i] = board.Board
		if !s.want(board.PSID) {
			continue
		}
		if err := s.countPieces(board.pieces); err != nil {
			return nil, err
		}
		for _, piece := range board.pieces {
			users[piece]++
		}
		last := slices.MaxFunc(board.pieces, bySpan)
		completes[last] = append(completes[last], i)
	}
	if len(users) == 0 {
		return boards, nil
	}
	pieces := slices.SortedFunc(maps.Keys(users), bySpan)
	stream, err := s.openAt(images, pieces)
	if err != nil {
		return nil, err
	}

	held := map[span]*sparseFile{}
	defer func() {
		for _, file := range held {
			s.release(file)
		}
	}()
	for _, piece := range pieces {
		held[piece], err = stream.load(&s.budget, piece)
		if err != nil {
			return nil, streamDamage(images.at, "the archive's data", err)
		}
		for _, i := range completes[piece] {
			var image joined
			for _, part := range placed[i].pieces {
				image = append(image, held[part])
			}
			boards[i].Image, err = images.parse(image.open())
			if err != nil {
				return nil, err
			}
			for _, part := range placed[i].pieces {
				users[part]--
				if users[part] == 0 {
					s.release(held[part])
				}
			}
		}
	}
	return boards, nil
}

func bySpan(a, b span) int {
	return cmp.Or(cmp.Compare(a.offset, b.offset), cmp.Compare(a.size, b.size))
}

func (s *scanner) countPieces(pieces []span) error {
	var size int64
	for _, piece := range pieces {
		size += piece.size
	}
	if size > maxFileSize {
		return errTooLarge()
	}
	return s.stream(size)
}

// openAt counts the gaps between the pieces, so that a decompression bomb is refused before it is unpacked.
func (s *scanner) openAt(images imageStream, pieces []span) (*pieceReader, error) {
	var end int64
	for _, piece := range pieces {
		if piece.offset < end {
			return nil, damageAt(images.at, "two of the archive's images overlap")
		}
		if err := s.stream(piece.offset - end); err != nil {
			return nil, err
		}
		end = piece.end()
	}
	stream, err := images.open()
	if err != nil {
		return nil, streamDamage(images.at, "the archive's data", err)
	}
	return &pieceReader{stream: stream}, nil
}

type pieceReader struct {
	stream io.Reader
	offset int64
}

func (r *pieceReader) load(b *budget, piece span) (*sparseFile, error) {
	if _, err := io.CopyN(io.Discard, r.stream, piece.offset-r.offset); err != nil {
		return &sparseFile{}, err
	}
	r.offset = piece.end()
	file, err := b.load(io.LimitReader(r.stream, piece.size))
	if err == nil && file.size < piece.size {
		err = io.ErrUnexpectedEOF
	}
	return file, err
}

// A cursor reads the fields of an index. Past the end it returns zeros, and sets overrun.
type cursor struct {
	rest    []byte
	overrun bool
}

func (c *cursor) take(n int) []byte {
	if n > len(c.rest) {
		c.rest, c.overrun = nil, true
		return make([]byte, n)
	}
	taken := c.rest[:n]
	c.rest = c.rest[n:]
	return taken
}

func (c *cursor) byte() int { return int(c.take(1)[0]) }
